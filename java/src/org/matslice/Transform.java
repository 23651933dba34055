package org.matslice;

/** What happens to the values of a slice, in the same pass. Each method returns a changed copy. */
public final class Transform {
  /** The values as they are, in a dense result. */
  public static final Transform NONE = new Transform(0, false, 0, false);

  // The native code reads these.
  private final double rowSum;
  private final boolean log1p;
  private final int type;
  private final boolean sparse;

  private Transform(double rowSum, boolean log1p, int type, boolean sparse) {
    this.rowSum = rowSum;
    this.log1p = log1p;
    this.type = type;
    this.sparse = sparse;
  }

  /** First scales each row to this sum. */
  public Transform normalize(double sum) {
    return new Transform(sum, log1p, type, sparse);
  }

  /** Then takes log(1 + x). */
  public Transform log1p() {
    return new Transform(rowSum, true, type, sparse);
  }

  /** Then casts. Integers saturate. */
  public Transform dtype(ValueType to) {
    return new Transform(rowSum, log1p, to.code(), sparse);
  }

  /** Makes the result CSR. */
  public Transform sparse() {
    return new Transform(rowSum, log1p, type, true);
  }
}
