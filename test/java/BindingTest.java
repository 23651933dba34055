import static org.matslice.Selector.ALL;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.matslice.Batches;
import org.matslice.Context;
import org.matslice.Matrix;
import org.matslice.Selector;
import org.matslice.Transform;
import org.matslice.ValueType;
import org.matslice.Values;

/** Its argument is a device. It runs with assertions on, and prints each test's name. */
public final class BindingTest {
  private static final double[] CELLS = {1, 0, 2, 0, 0, 0, 0, 5, 3};

  private final Context context;
  private final String device;
  private final Matrix sparse;

  private BindingTest(String device) {
    this.device = device;
    context = new Context(device);
    sparse = context.csr(Values.of(0, 2, 2, 4), Values.of(2, 0, 1, 2), Values.of(2f, 1, 5, 3), 3);
  }

  private static void same(Matrix matrix, double... expected) {
    assert Arrays.equals(matrix.toArray(), expected) : Arrays.toString(matrix.toArray());
  }

  private static void fails(Class<? extends Throwable> kind, String words, Callable<?> action) {
    try {
      action.call();
    } catch (Exception | OutOfMemoryError thrown) {
      assert kind.isInstance(thrown) && thrown.getMessage().contains(words) : thrown;
      return;
    }
    assert false : "nothing was thrown for " + words;
  }

  private static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  void testSlices() {
    assert sparse.rows() == 3 && sparse.nnz() == 4 && sparse.isSparse();
    assert sparse.dtype() == ValueType.F32;
    same(sparse, CELLS);
    same(sparse.slice(Selector.of(-1, 0), Selector.range(1, 99)), 5, 3, 0, 2);
    Transform steps = Transform.NONE.normalize(16).dtype(ValueType.U8).sparse();
    Matrix scaled = sparse.slice(Selector.of(2), ALL, steps);
    assert scaled.isSparse() && scaled.dtype() == ValueType.U8;
    same(scaled, 0, 10, 6);
    float[] logged = new float[1];
    sparse.sliceInto(Selector.of(2), Selector.of(1), Transform.NONE.log1p(), Values.of(logged));
    assert Math.abs(logged[0] - Math.log(6)) < 1e-6;
    Matrix.Csr csr = context.dense(Values.of(CELLS), 3, 3).toCsr();
    assert Arrays.equals(csr.offsets(), new int[] {0, 2, 2, 4});
    assert Arrays.equals(csr.columns(), new int[] {0, 2, 1, 2});
    assert Arrays.equals(csr.values(), new double[] {1, 2, 5, 3});
  }

  void testDirectBuffers() {
    ByteBuffer buffer = direct(16).putInt(7);
    sparse.sliceInto(Selector.of(2), ALL, Transform.NONE, Values.of(buffer, ValueType.I32));
    same(context.dense(Values.of(buffer.rewind(), ValueType.I32), 2, 2), 7, 0, 5, 3);
    ByteBuffer foreign = ByteBuffer.allocateDirect(8);
    fails(IllegalArgumentException.class, "nativeOrder", () -> Values.of(foreign, ValueType.F64));
  }

  /** The CPU's device memory is the host's. */
  void testBorrowing() throws ReflectiveOperationException {
    fails(IllegalArgumentException.class, "only", () -> context.borrowDense(Values.of(1f), 1, 1));
    if (device.equals("cpu")) {
      ByteBuffer memory = direct(8).putFloat(0, 4);
      Field address = Buffer.class.getDeclaredField("address");
      address.setAccessible(true);
      Values cells = Values.onDevice(address.getLong(memory), 2, ValueType.F32);
      try (Matrix borrowed = context.borrowDense(cells, 2, 1)) {
        borrowed.scatter(Values.of(new int[] {1}), Values.of(9f), Matrix.Scatter.SET);
        same(borrowed, 4, 9);
      }
      assert memory.getFloat(4) == 9;
    }
  }

  void testScatter() {
    Matrix table = context.dense(Values.of(new double[4]), 2, 2);
    table.scatter(Values.of(1, 1), Values.of(1.0, 2, 3, 4), Matrix.Scatter.ADD);
    same(table, 0, 0, 4, 6);
  }

  void testBatches() {
    Matrix numbers = context.dense(Values.of(LongStream.range(0, 100).toArray()), 100, 1);
    try (Batches batches = numbers.shuffledBatches(32, ALL, Transform.NONE, 1)) {
      numbers.close();
      long[] firsts = new long[2];
      for (int epoch = 0; epoch < 2; epoch++) {
        batches.setEpoch(epoch);
        LongStream seen = LongStream.empty();
        for (Batches.Batch batch; (batch = batches.next()) != null; batch.close()) {
          same(batch.matrix(), LongStream.of(batch.rows()).asDoubleStream().toArray());
          seen = LongStream.concat(seen, LongStream.of(batch.rows()));
          firsts[epoch] = 100 * firsts[epoch] + batch.rows()[0];
        }
        assert Arrays.equals(seen.sorted().toArray(), LongStream.range(0, 100).toArray());
      }
      assert firsts[0] != firsts[1];
    }
  }

  void testFiles() throws IOException {
    Path path = Path.of("m.npy");
    sparse.write(path);
    same(context.open(path), CELLS);
    same(context.open(path, path).slice(Selector.of(5), ALL), 0, 5, 3);
    fails(IOException.class, "absent.mtx", () -> context.open(Path.of("absent.mtx")));
    fails(IllegalArgumentException.class, "empty", () -> context.open());
  }

  void testErrors() {
    fails(IndexOutOfBoundsException.class, "3", () -> sparse.slice(Selector.of(3), ALL));
    fails(IllegalArgumentException.class, "null", () -> sparse.slice(null, ALL));
    fails(IllegalArgumentException.class, "2 x 5", () -> context.dense(Values.of(CELLS), 2, 5));
    fails(IllegalArgumentException.class, "gpu", () -> new Context("gpu"));
    fails(IllegalStateException.class, "", () -> new Context("cuda:999"));
    fails(
        IllegalArgumentException.class,
        "8 values are not 3 x 3",
        () -> {
          sparse.sliceInto(ALL, ALL, Transform.NONE, Values.of(new double[8]));
          return null;
        });
  }

  void testStatistics() {
    sparse.slice(ALL, ALL).close();
    context.setBudget(123 << 20);
    context.synchronize();
    assert context.stats(Context.StatsStyle.TABLE).contains("slice");
    assert context.stats(Context.StatsStyle.JSON).contains(String.valueOf(123 << 20));
  }

  void testClosing() {
    context.close();
    context.close();
    fails(IllegalStateException.class, "closed", () -> context.dense(Values.of(CELLS), 3, 3));
    same(sparse, CELLS);
    CompletableFuture<Void> closing = CompletableFuture.runAsync(sparse::close);
    fails(
        IllegalStateException.class,
        "closed",
        () -> {
          while (true) {
            same(sparse, CELLS);
          }
        });
    closing.join();
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    for (var method : BindingTest.class.getDeclaredMethods()) {
      if (method.getName().startsWith("test")) {
        method.invoke(new BindingTest(arguments[0]));
        System.out.println(method.getName());
      }
    }
  }
}
