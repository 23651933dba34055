import java.nio.file.Path;
import java.util.Arrays;
import org.apache.sysds.api.jmlc.Connection;
import org.apache.sysds.api.jmlc.PreparedScript;
import org.apache.sysds.runtime.data.SparseBlockCSR;
import org.apache.sysds.runtime.matrix.data.MatrixBlock;
import org.matslice.Batches;
import org.matslice.Context;
import org.matslice.Matrix;
import org.matslice.Selector;
import org.matslice.Transform;

/**
 * SystemDS fits a logistic regression on minibatches that matslice cuts from a file, so the file may
 * be larger than the heap. The file's last column is the label, 0 or 1. It prints the weights.
 */
public final class TrainWithSystemDS {
  private static final int BATCH_ROWS = 64;
  private static final int EPOCHS = 3;

  private static final String STEP =
      """
      B = read("B", data_type="matrix"); w = read("w", data_type="matrix")
      X = B[, 1:(ncol(B) - 1)]; y = B[, ncol(B)]
      w = w - 0.5 * t(X) %*% (1 / (1 + exp(-X %*% w)) - y) / nrow(X)
      write(w, "w")
      """;

  private TrainWithSystemDS() {}

  private static MatrixBlock toBlock(Matrix matrix) {
    Matrix.Csr csr = matrix.toCsr();
    int entries = csr.values().length;
    SparseBlockCSR rows = new SparseBlockCSR(csr.offsets(), csr.columns(), csr.values(), entries);
    return new MatrixBlock((int) matrix.rows(), (int) matrix.cols(), entries, rows);
  }

  private static MatrixBlock step(PreparedScript script, Matrix batch, MatrixBlock weights) {
    script.setMatrix("B", toBlock(batch), false);
    script.setMatrix("w", weights, false);
    return script.executeScript().getMatrixBlock("w");
  }

  public static void main(String[] arguments) throws Exception {
    try (Connection systemds = new Connection();
        Context context = new Context("auto");
        Matrix data = context.open(Path.of(arguments[0]));
        Batches batches = data.batches(BATCH_ROWS, Selector.ALL, Transform.NONE.sparse())) {
      PreparedScript script =
          systemds.prepareScript(STEP, new String[] {"B", "w"}, new String[] {"w"});
      MatrixBlock weights = new MatrixBlock((int) data.cols() - 1, 1, 0.0);
      for (int epoch = 0; epoch < EPOCHS; epoch++) {
        batches.setEpoch(epoch);
        for (Batches.Batch next; (next = batches.next()) != null; ) {
          try (Batches.Batch batch = next) {
            weights = step(script, batch.matrix(), weights);
          }
        }
      }
      double[] learned = new double[weights.getNumRows()];
      for (int k = 0; k < learned.length; k++) {
        learned[k] = weights.get(k, 0);
      }
      System.out.println(Arrays.toString(learned));
    }
  }
}
