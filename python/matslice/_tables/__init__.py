"""The tables that describe rows and columns."""
