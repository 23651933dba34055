/* The layout of DLPack's structs, in major version 1, and what its numbers mean to us. */
#pragma once

#include <matslice/dlpack.h>

enum { MS_DL_MAJOR = 1, MS_DL_MINOR = 0 };
enum { MS_DL_CPU = 1, MS_DL_CUDA = 2, MS_DL_CUDA_HOST = 3, MS_DL_CUDA_MANAGED = 13 };
enum { MS_DL_INT = 0, MS_DL_UINT = 1, MS_DL_FLOAT = 2, MS_DL_BFLOAT = 4, MS_DL_BOOL = 6 };
enum { MS_DL_READ_ONLY = 1, MS_DL_COPIED = 2 };

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} ms_dl_type;

typedef struct {
    void *data;
    int32_t device_kind, device;
    int32_t dimensions;
    ms_dl_type type;
    int64_t *shape;
    int64_t *strides; /* in values; NULL if it is row-major with no gaps */
    uint64_t byte_offset;
} ms_dl_array;

/* In another major version, only the fields up to the deleter are where they are here. */
struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(ms_tensor *self);
    uint64_t flags;
    ms_dl_array array;
};

struct DLManagedTensor {
    ms_dl_array array;
    void *owner;
    void (*deleter)(ms_legacy_tensor *self);
};

ms_dl_type ms_dl_type_of(ms_dtype dtype);
