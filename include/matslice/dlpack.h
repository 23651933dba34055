/* DLPack: passing arrays to and from other libraries with no copy.
 *
 * The tensors are DLPack's own structs, which this header only names: include <dlpack/dlpack.h>,
 * version 1.0 or later, to look inside them. */
#ifndef MATSLICE_DLPACK_H
#define MATSLICE_DLPACK_H

#include <matslice/matrix.h>

typedef struct DLManagedTensorVersioned ms_tensor;
typedef struct DLManagedTensor ms_legacy_tensor;

/* A CSR matrix as three tensors of one dimension. */
typedef struct {
    ms_tensor *values, *columns, *offsets;
} ms_csr_tensors;

typedef struct {
    size_t size;
    /* The consumer's stream, which is made to wait for the arrays. It must not be capturing, and
     * must stay valid until the export has ended. NULL is the context's current stream. */
    void *stream;
    bool read_only;
    bool copy;           /* export a copy, which the matrix has nothing more to do with */
    ms_dtype index_type; /* CSR: MS_I32, or by default MS_I64 */
    /* Called once when the export has ended; not if the call fails. */
    void (*release)(void *state);
    void *state;
} ms_export_options;

/* These two lend a dense or a CSR matrix, as a joined lease does. The lease ends when the last of
 * its tensors is deleted, and the work then enqueued on the consumer's stream is done.
 *
 * A deleter may be called on any thread, during a capture, and from inside one of matslice's
 * callbacks, though not from one of a CUDA stream. If the context is busy it returns at once, and
 * the call in progress ends the lease. */
MS_API ms_status ms_dlpack_export(ms_matrix *matrix, const ms_export_options *options,
                                  ms_tensor **tensor, ms_error *error);
MS_API ms_status ms_dlpack_export_csr(ms_matrix *matrix, const ms_export_options *options,
                                      ms_csr_tensors *tensors, ms_error *error);

/* These two borrow tensors on the host or on the context's GPU, as ms_matrix_borrow_dense and
 * ms_matrix_borrow_csr do, and own them if they succeed. The arrays must be ready in the order of
 * the context's stream: name ms_context_stream to the producer, or call ms_context_follow_stream.
 * A matrix copies a read-only tensor before it writes. */
MS_API ms_status ms_dlpack_import(ms_context *context, ms_tensor *tensor, ms_matrix **matrix,
                                  ms_error *error);
MS_API ms_status ms_dlpack_import_csr(ms_context *context, const ms_csr_tensors *tensors,
                                      int64_t cols, ms_matrix **matrix, ms_error *error);

typedef struct {
    size_t size;    /* set by the caller */
    ms_dense dense; /* one row, if it has fewer than two dimensions */
    int dimensions;
    int device; /* the CUDA ordinal, if it is on a device; -1 for managed memory */
    bool read_only;
    bool boolean; /* described as MS_U8 */
} ms_tensor_info;

/* Describes a tensor, so that it can be an argument of any call. Fails with MS_ERROR_TYPE for a
 * value type that matslice lacks, and with MS_ERROR_UNSUPPORTED if it is not row-major. */
MS_API ms_status ms_dlpack_describe(const ms_tensor *tensor, ms_tensor_info *info, ms_error *error);

/* Wrap a tensor as the other kind, which owns it if the call succeeds. The legacy kind cannot say
 * that it is read-only, so such a tensor is refused. */
MS_API ms_status ms_dlpack_to_legacy(ms_tensor *tensor, ms_legacy_tensor **legacy, ms_error *error);
MS_API ms_status ms_dlpack_from_legacy(ms_legacy_tensor *legacy, ms_tensor **tensor,
                                       ms_error *error);

/* Sets a tensor's read-only flag, as suits a legacy one from a library whose arrays are immutable.
 */
MS_API void ms_dlpack_mark_read_only(ms_tensor *tensor);

/* Call the tensor's deleter, if it has one. */
MS_API void ms_dlpack_delete(ms_tensor *tensor);
MS_API void ms_dlpack_delete_legacy(ms_legacy_tensor *legacy);

#endif
