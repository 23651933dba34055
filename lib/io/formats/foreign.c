/* Recognising files that people bring and no reader takes, so that a refusal can say what to do. */
#include "io/formats/formats.h"

#define SIGNATURE(bytes)                                                                           \
    { bytes, &(bytes)[sizeof(bytes) - 1] }

enum { TAR_SIGNATURE_OFFSET = 257 };

static const struct {
    const char *refusal;
    int offset;
    ms_text signatures[3];
} kinds[] = {
    {"a tar archive: unpack it with tar xf, and open the file or the folder that it holds",
     TAR_SIGNATURE_OFFSET,
     {SIGNATURE("ustar\0"), SIGNATURE("ustar  \0")}},
    {"a Parquet file: save the table as CSV, or its values as .npy", 0, {SIGNATURE("PAR1\x15")}},
    {"a Feather file: save the table as CSV, or its values as .npy", 0, {SIGNATURE("ARROW1\0")}},
    {"a MAT-file: load it with SciPy, and save the matrix as .npy or .npz",
     0,
     {SIGNATURE("MATLAB 5.0 MAT")}},
    {"a file of R's objects: save the matrix with Matrix::writeMM or write.csv",
     0,
     {SIGNATURE("X\n\0\0"), SIGNATURE("RDX2\nX\n"), SIGNATURE("RDX3\nX\n")}},
    {"a Python pickle: load it in Python, and give the array to matslice.Matrix",
     0,
     {SIGNATURE("\x80\x04"), SIGNATURE("\x80\x05")}},
    {"an Office document: save the sheet as CSV", 0, {SIGNATURE("\xd0\xcf\x11\xe0")}},
    {"JSON: save the values as CSV or .npy",
     0,
     {SIGNATURE("{\""), SIGNATURE("[{\""), SIGNATURE("{\n")}},
};

static bool has_at(const ms_file_bytes *bytes, int offset, ms_text signature) {
    const int64_t end = offset + ms_text_length(signature);
    return !ms_text_is_empty(signature) && end <= bytes->size &&
           ms_text_equals((ms_text){bytes->data + offset, bytes->data + end}, signature);
}

ms_status ms_refuse_foreign(const ms_file_bytes *bytes, ms_error *error) {
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++)
        for (size_t s = 0; s < sizeof kinds->signatures / sizeof *kinds->signatures; s++)
            if (has_at(bytes, kinds[k].offset, kinds[k].signatures[s]))
                return ms_fail(error, MS_ERROR_FORMAT, "it is %s", kinds[k].refusal);
    return MS_OK;
}
