package org.matslice;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** A dense or CSR matrix, which a {@link Context} makes and keeps on its device. */
public final class Matrix implements AutoCloseable {
  /** How a scatter combines an update with a row. They are in the order of the C library's. */
  public enum Scatter {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MIN,
    MAX,
    SET
  }

  /** Row r has the entries from {@code offsets[r]} up to {@code offsets[r + 1]}. */
  public record Csr(int[] offsets, int[] columns, double[] values) {}

  private final Handle handle;

  Matrix(long pointer) {
    handle = new Handle("matrix", pointer, Native::destroyMatrix);
  }

  /** The number of rows. */
  public long rows() {
    return handle.call(Native::describe)[0];
  }

  /** The number of columns. */
  public long cols() {
    return handle.call(Native::describe)[1];
  }

  /** The number of values that are stored. */
  public long nnz() {
    return handle.call(Native::describe)[2];
  }

  /** The type of its values. */
  public ValueType dtype() {
    return ValueType.values()[(int) handle.call(Native::describe)[3] - 1];
  }

  /** Whether it is CSR. */
  public boolean isSparse() {
    return handle.call(Native::describe)[4] != 0;
  }

  /** Every selected row by every selected column, as a new dense matrix. */
  public Matrix slice(Selector rows, Selector cols) {
    return slice(rows, cols, Transform.NONE);
  }

  /** The same, transformed. */
  public Matrix slice(Selector rows, Selector cols, Transform transform) {
    return new Matrix(handle.call(self -> Native.slice(self, rows, cols, transform)));
  }

  /** The same into your own memory, which has just the room for it and sets the type. */
  public void sliceInto(Selector rows, Selector cols, Transform transform, Values out) {
    handle.run(self -> Native.sliceInto(self, rows, cols, transform, out));
  }

  /** Downloads its cells, in the order of their rows. */
  public double[] toArray() {
    double[] cells = new double[Math.toIntExact(Math.multiplyExact(rows(), cols()))];
    sliceInto(Selector.ALL, Selector.ALL, Transform.NONE, Values.of(cells));
    return cells;
  }

  /** Downloads it as CSR. */
  public Csr toCsr() {
    Transform asCsr = Transform.NONE.dtype(ValueType.F64).sparse();
    try (Matrix sparse = slice(Selector.ALL, Selector.ALL, asCsr)) {
      int[] offsets = new int[Math.toIntExact(rows() + 1)];
      int[] columns = new int[Math.toIntExact(sparse.nnz())];
      double[] values = new double[columns.length];
      sparse.handle.run(
          self ->
              Native.downloadCsr(self, Values.of(offsets), Values.of(columns), Values.of(values)));
      return new Csr(offsets, columns, values);
    }
  }

  /**
   * Combines row k of the updates with the row {@code rows[k]} of a dense matrix, for every k. The
   * updates have the matrix's type and width.
   */
  public void scatter(Values rows, Values updates, Scatter operation) {
    updates.shaped(rows.count(), cols());
    handle.run(self -> Native.scatter(self, rows, updates, operation.ordinal()));
  }

  /** Minibatches of its rows, in their order. */
  public Batches batches(int batchRows, Selector cols, Transform transform) {
    return batches(batchRows, cols, transform, false, 0);
  }

  /** Minibatches of its rows, shuffled anew for each epoch. */
  public Batches shuffledBatches(int batchRows, Selector cols, Transform transform, long seed) {
    return batches(batchRows, cols, transform, true, seed);
  }

  /** Writes a file, whole or not at all, in the format of its extension. */
  public void write(Path path) throws IOException {
    try {
      handle.run(self -> Native.writeFile(self, Native.encode(requireNonNull(path))));
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  @Override
  public void close() {
    handle.close();
  }

  private Batches batches(int rows, Selector cols, Transform steps, boolean shuffle, long seed) {
    return new Batches(
        handle.call(self -> Native.createBatches(self, cols, steps, rows, shuffle, seed)),
        (int) Math.min(rows, rows()));
  }
}
