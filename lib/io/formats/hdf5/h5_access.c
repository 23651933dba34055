#include "io/formats/hdf5/h5_access.h"

#include "io/formats/hdf5/h5_filters.h"
#include "io/store/guard.h"
#include "io/store/limits.h"

#include <pthread.h>

static struct {
    pthread_mutex_t lock;
    H5E_auto2_t report; /* the host program's, to be put back */
    void *report_state;
    bool entered; /* ever */
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) {
    (void)pthread_mutex_lock(&library.lock);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&library.lock);
}

/* A child would otherwise inherit HDF5 in the middle of another thread's call. */
__attribute__((constructor)) static void guard_forks(void) {
    (void)pthread_atfork(lock, unlock, unlock);
}

void ms_h5_enter(void) {
    lock();
    /* After a damaged file or a failed write, its tidying at exit may crash. */
    if (ms_guard_is_on() && !library.entered)
        (void)H5dont_atexit();
    library.entered = true;
    (void)H5Eget_auto2(H5E_DEFAULT, &library.report, &library.report_state);
    (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void ms_h5_leave(void) {
    (void)H5Eset_auto2(H5E_DEFAULT, library.report, library.report_state);
    ms_guard_leave();
    unlock();
}

void ms_h5_close(hid_t id) {
    if (id > 0)
        (void)H5Idec_ref(id);
}

bool ms_h5_has(hid_t group, const char *path) {
    return H5Lexists(group, path, H5P_DEFAULT) > 0;
}

int ms_h5_shape(hid_t dataset, hsize_t *lengths) {
    const hid_t space = H5Dget_space(dataset);
    const int axes = H5Sget_simple_extent_dims(space, lengths, NULL);
    ms_h5_close(space);
    return axes;
}

int64_t ms_h5_file_bytes(hid_t object) {
    const hid_t file = H5Iget_file_id(object);
    hsize_t bytes = 0;
    (void)H5Fget_filesize(file, &bytes);
    ms_h5_close(file);
    return (int64_t)bytes;
}

/* A chunk is inflated whole, and may be larger than its dataset. */
static ms_status check_claim(hid_t dataset, int64_t least_width, int64_t stored_bytes,
                             ms_error *error) {
    const hid_t type = H5Dget_type(dataset), creation = H5Dget_create_plist(dataset);
    hsize_t lengths[H5S_MAX_RANK];
    int64_t whole = ms_max(ms_h5_capped(H5Tget_size(type)), least_width),
            chunk = ms_h5_capped(H5Tget_size(type));
    for (int k = ms_h5_shape(dataset, lengths); k > 0; k--)
        whole = ms_times(whole, ms_h5_capped(lengths[k - 1]));
    for (int k = H5Pget_chunk(creation, H5S_MAX_RANK, lengths); k > 0; k--)
        chunk = ms_times(chunk, ms_h5_capped(lengths[k - 1]));
    ms_h5_close(creation);
    ms_h5_close(type);
    char name[80] = "";
    (void)H5Iget_name(dataset, name, sizeof name);
    return ms_check_expansion(name, stored_bytes, ms_max(whole, chunk), error);
}

ms_status ms_h5_check_whole(hid_t dataset, ms_error *error) {
    const int64_t stored_bytes =
        ms_min(ms_h5_capped(H5Dget_storage_size(dataset)), ms_h5_file_bytes(dataset));
    /* Each item becomes at least an offset or a pointer. */
    return check_claim(dataset, sizeof(int64_t), stored_bytes, error);
}

/* Adding up the dataset's own size would visit each of its chunks. */
ms_status ms_h5_check_lazy(hid_t dataset, ms_error *error) {
    return check_claim(dataset, 1, ms_h5_file_bytes(dataset), error);
}

char ms_h5_kind(hid_t type) {
    switch (H5Tget_class(type)) {
    case H5T_FLOAT: return 'f';
    case H5T_INTEGER: return H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
    case H5T_ENUM: return 'b'; /* how h5py stores booleans, and below complex numbers */
    case H5T_COMPOUND: return H5Tget_member_index(type, "i") >= 0 ? 'c' : 'V';
    default: return 'V';
    }
}

hid_t ms_h5_usual_type(char kind, int bytes) {
    if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
        return H5I_INVALID_HID;
    const hid_t signed_types[] = {H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I32LE, H5T_STD_I64LE},
                unsigned_types[] = {H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
    if (kind == 'i' || kind == 'u')
        return H5Tcopy(
            (kind == 'i' ? signed_types : unsigned_types)[__builtin_ctz((unsigned)bytes)]);
    if (kind != 'f')
        return H5I_INVALID_HID;
    const hid_t type = H5Tcopy(bytes == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
    if (bytes == 2) {
        /* The sign at bit 15, 5 bits of exponent at 10, and 10 of fraction at 0. */
        (void)H5Tset_fields(type, 15, 10, 5, 0, 10);
        (void)H5Tset_size(type, 2);
        (void)H5Tset_ebias(type, 15);
    }
    return type;
}

static H5T_conv_ret_t refuse_overflow(H5T_conv_except_t what, hid_t from, hid_t to,
                                      void *from_value, void *to_value, void *overflowed) {
    (void)from, (void)to, (void)from_value, (void)to_value;
    if (what != H5T_CONV_EXCEPT_RANGE_HI && what != H5T_CONV_EXCEPT_RANGE_LOW)
        return H5T_CONV_UNHANDLED;
    *(bool *)overflowed = true;
    return H5T_CONV_ABORT;
}

hid_t ms_h5_select_rows(hid_t dataset, int64_t first, int64_t count, hid_t *in_memory) {
    hsize_t lengths[H5S_MAX_RANK], starts[H5S_MAX_RANK] = {(hsize_t)first};
    const int axes = ms_h5_shape(dataset, lengths);
    const hid_t on_disk = H5Dget_space(dataset);
    lengths[0] = (hsize_t)count;
    *in_memory = axes > 0 ? H5Screate_simple(axes, lengths, NULL) : H5Scopy(on_disk);
    if (axes == 0 || H5Sselect_hyperslab(on_disk, H5S_SELECT_SET, starts, NULL, lengths, NULL) >= 0)
        return on_disk;
    ms_h5_close(on_disk);
    return H5I_INVALID_HID;
}

static bool read_rows(hid_t dataset, int64_t first, int64_t count, ms_dtype dtype, void *values,
                      bool *overflowed) {
    hsize_t lengths[H5S_MAX_RANK];
    if (count == 0 || (ms_h5_shape(dataset, lengths) == 2 && lengths[1] == 0))
        return true;
    hid_t in_memory = -1;
    const hid_t on_disk = ms_h5_select_rows(dataset, first, count, &in_memory);
    const hid_t type = ms_h5_usual_type(ms_item_type_of(dtype).kind, ms_width(dtype)),
                properties = H5Pcreate(H5P_DATASET_XFER);
    const bool done = H5Pset_type_conv_cb(properties, refuse_overflow, overflowed) >= 0 &&
                      H5Dread(dataset, type, in_memory, on_disk, properties, values) >= 0;
    ms_h5_close(properties);
    ms_h5_close(type);
    ms_h5_close(in_memory);
    ms_h5_close(on_disk);
    return done;
}

ms_status ms_h5_refuse_read(hid_t dataset, ms_error *error) {
    char name[80] = "";
    (void)H5Iget_name(dataset, name, sizeof name);
    MS_TRY(ms_h5_check_filters(dataset, error));
    return ms_fail(error, MS_ERROR_FORMAT, "HDF5 cannot read %s, so it is damaged", name);
}

ms_status ms_h5_read_rows(hid_t dataset, int64_t first, int64_t count, ms_dtype dtype, void *values,
                          ms_error *error) {
    bool overflowed = false;
    if (read_rows(dataset, first, count, dtype, values, &overflowed))
        return MS_OK;
    return overflowed ? ms_fail(error, MS_ERROR_TYPE, "one of its values does not fit %s",
                                ms_dtype_name(dtype))
                      : ms_h5_refuse_read(dataset, error);
}
