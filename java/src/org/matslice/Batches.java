package org.matslice;

import java.util.Arrays;

/** Epochs of minibatches over a matrix's rows. A file is read ahead on other threads. */
public final class Batches implements AutoCloseable {
  /** One minibatch, and the row of the whole matrix that each of its rows came from. */
  public record Batch(Matrix matrix, long[] rows) implements AutoCloseable {
    @Override
    public void close() {
      matrix.close();
    }
  }

  private final Handle handle;
  private final int mostRows;

  Batches(long pointer, int mostRows) {
    handle = new Handle("set of batches", pointer, Native::destroyBatches);
    this.mostRows = mostRows;
  }

  /** The next batch, for the caller to close; or null at the end of the epoch. */
  public Batch next() {
    long[] rows = new long[mostRows];
    long pointer = handle.call(self -> Native.next(self, Values.of(rows)));
    if (pointer == 0) {
      return null;
    }
    Matrix matrix = new Matrix(pointer);
    return new Batch(matrix, Arrays.copyOf(rows, (int) matrix.rows()));
  }

  /** Goes on with the first batch of an epoch. They count from 0. */
  public void setEpoch(long epoch) {
    handle.run(self -> Native.seek(self, epoch));
  }

  /** Batches that were handed out stay valid. */
  @Override
  public void close() {
    handle.close();
  }
}
