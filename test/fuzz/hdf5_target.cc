// A script's arrays in an HDF5 file. PATH@NAME is an attribute. Strings of the kind O vary in
// length, and V is a record with a string named "index".
#include "fuzz.h"
#include "script.h"

#include <hdf5.h>

#include <algorithm>

namespace ms_fuzz {
namespace {

// A script may ask for what HDF5 refuses. Later calls then fail in turn, and the array is left out.
class Id {
public:
    Id(hid_t id) : id_(id) {}
    Id(const Id &) = delete;
    ~Id() { H5Idec_ref(id_); }
    operator hid_t() const { return id_; }

private:
    hid_t id_;
};

hid_t type_of(const Array &array) {
    if (array.kind == 'f')
        return H5Tcopy(array.item_bytes == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    if (array.kind == 'b') {
        const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
        H5Tenum_insert(type, "FALSE", "\0");
        H5Tenum_insert(type, "TRUE", "\1");
        return type;
    }
    const bool text = array.kind == 'S' || array.kind == 'O' || array.kind == 'V';
    const Id type = H5Tcopy(text ? H5T_C_S1 : array.kind == 'u' ? H5T_STD_U64LE : H5T_STD_I64LE);
    H5Tset_size(type, array.kind == 'O' ? H5T_VARIABLE : array.item_bytes);
    if (array.kind != 'V')
        return H5Tcopy(type);
    const hid_t record = H5Tcreate(H5T_COMPOUND, array.item_bytes);
    H5Tinsert(record, "index", 0, type);
    return record;
}

void add(hid_t file, const Array &array) {
    const std::vector<hsize_t> shape(array.shape.begin(), array.shape.end());
    const int axes = static_cast<int>(shape.size());
    double count = 1;
    for (const hsize_t length : shape)
        count *= static_cast<double>(length);
    const Id type = type_of(array), space = H5Screate_simple(axes, shape.data(), nullptr);

    std::vector<const char *> strings;
    for (const std::string &word : array.words)
        strings.push_back(word.c_str());
    std::string bytes = array.bytes();
    bytes.resize(array.words.size() * H5Tget_size(type));
    const void *values = array.kind == 'O' ? static_cast<void *>(strings.data()) : bytes.data();
    const bool whole = count > 0 && count <= static_cast<double>(array.words.size());

    if (const size_t at = array.name.find('@'); at != std::string::npos) {
        if (whole)
            H5Awrite(
                Id(H5Acreate_by_name(file, array.name.substr(0, at).c_str(), &array.name[at + 1],
                                     type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)),
                type, values);
        return;
    }
    const Id link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, true);
    if (array.flagged && std::all_of(shape.begin(), shape.end(), [](hsize_t n) { return n >= 2; }))
        H5Pset_chunk(creation, axes, std::vector<hsize_t>(axes, 2).data());
    const Id dataset =
        H5Dcreate2(file, array.name.c_str(), type, space, link, creation, H5P_DEFAULT);
    if (whole)
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
}

const Target hdf5("hdf5", [](std::string_view input) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    {
        const Id file = H5Fcreate("a.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
        require(file >= 0, "the last file was closed");
        for (const Array &array : parse_script(input))
            add(file, array);
    }
    check_matrix_file("a.h5");
    check_matrix_file(input.size() % 4 ? "a.h5" : "a.h5:raw/X", options_for(input));
    require(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_GROUP | H5F_OBJ_DATASET) == 0,
            "nothing is left open");
});

} // namespace
} // namespace ms_fuzz
