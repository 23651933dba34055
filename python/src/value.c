/* Values on the host: their types, casts, and text. */
#include "core.h"

static FUNCTION(dtype_parse) {
    const char *name;
    ms_dtype dtype = MS_DTYPE_DEFAULT;
    PARSE("s", &name);
    TRY(ms_dtype_parse, name, &dtype);
    return PyLong_FromLong(dtype);
}

static FUNCTION(vector_cast) {
    ms_vector from, to;
    PARSE("O&O&", to_vector, &from, to_vector, &to);
    TRY(ms_vector_cast, &from, &to);
    Py_RETURN_NONE;
}

static FUNCTION(vector_check_fit) {
    ms_vector vector;
    ms_dtype dtype;
    PARSE("O&i", to_vector, &vector, &dtype);
    TRY(ms_vector_check_fit, &vector, dtype);
    Py_RETURN_NONE;
}

static FUNCTION(value_format) {
    ms_vector value;
    char text[MS_VALUE_TEXT_BYTES];
    PARSE("O&", to_vector, &value);
    (void)ms_value_format(value.data, value.dtype, 0, text);
    return from_text(text);
}

static FUNCTION(value_parse) {
    const char *text;
    ms_vector value;
    PARSE("sO&", &text, to_vector, &value);
    TRY(ms_value_parse, text, value.dtype, value.data);
    Py_RETURN_NONE;
}

PyMethodDef value_functions[] = {
    ENTRY(dtype_parse),  ENTRY(vector_cast), ENTRY(vector_check_fit),
    ENTRY(value_format), ENTRY(value_parse), {0},
};
