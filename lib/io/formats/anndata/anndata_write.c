#include "io/formats/anndata/anndata_write.h"

#include "axis/selector.h"
#include "base/threads.h"
#include "io/formats/anndata/anndata_read.h"
#include "io/formats/anndata/copy.h"
#include "runtime/bounds.h"

#include <stdlib.h>

enum { NO_AXIS = -1, LOST_AXIS = -2 };

static const char *const frames[MS_AXES] = {"obs", "var"};

/* The groups of elements that run along the matrix's axes. Some of AnnData's own tools, such as
 * concat_on_disk, need them even if they are empty. */
static const struct {
    const char *name;
    int rows, cols;
} groups[] = {
    {"layers", 0, 1}, {"obsm", 0, NO_AXIS}, {"varm", 1, NO_AXIS}, {"obsp", 0, 0}, {"varp", 1, 1}};

enum { GROUPS = sizeof groups / sizeof *groups };

/* The AnnData that the matrix was cut from. */
typedef struct {
    ms_element_copier copier;
    ms_node_path root;
    const char *member;           /* from that root */
    ms_node_path tables[MS_AXES]; /* of the origin's axes that have become the matrix's */
    ms_cut cuts[MS_AXES];
    int64_t nodes;
} origin;

static ms_node_path path_in(const origin *from, const char *name) {
    return ms_path_below(from->root.text, name);
}

/* Which axis of the matrix the origin's `obs` or `var` has become. */
static int axis_for(const origin *from, int old_axis) {
    for (int axis = 0; old_axis != NO_AXIS && axis < MS_AXES; axis++)
        if (strcmp(from->tables[axis].text, path_in(from, frames[old_axis]).text) == 0)
            return axis;
    return old_axis == NO_AXIS ? NO_AXIS : LOST_AXIS;
}

static ms_element_copier copier_along(const origin *from, int rows, int cols) {
    ms_element_copier copier = from->copier;
    copier.rows = rows < 0 ? NULL : &from->cuts[rows];
    copier.cols = cols < 0 ? NULL : &from->cuts[cols];
    copier.transpose = rows == 1 && cols == 0;
    return copier;
}

static bool has_contents(const origin *from, const char *name) {
    const ms_node_path path = path_in(from, name);
    ms_names *children = NULL;
    ms_node node;
    (void)ms_hierarchy_list(from->copier.from, path.text, &children, NULL);
    const bool found =
        ms_hierarchy_describe(from->copier.from, path.text, &node, NULL) != MS_OK ||
        ms_names_count(children) > 0 ||
        (node.kind == MS_ARRAY && strcmp(ms_node_text(&node, "encoding-type"), "null") != 0);
    ms_node_free(&node);
    ms_names_destroy(children);
    return found;
}

static ms_status leave_out(const origin *from, const char *name, const char *reason,
                           ms_error *error) {
    return has_contents(from, name) ? ms_element_leave_out(from->copier.out, name, reason, error)
                                    : MS_OK;
}

static const char *const OTHER_AXIS = "the matrix lacks one of its axes";

static ms_status copy_group(const origin *from, int k, ms_error *error) {
    const int rows = axis_for(from, groups[k].rows), cols = axis_for(from, groups[k].cols);
    const ms_node_path path = path_in(from, groups[k].name);
    if (rows == LOST_AXIS || cols == LOST_AXIS)
        return leave_out(from, groups[k].name, OTHER_AXIS, error);
    if (ms_hierarchy_kind_at(from->copier.from, path.text) == MS_ARRAY)
        return leave_out(from, groups[k].name, "it is stored as before AnnData 0.7", error);
    const ms_element_copier copier = copier_along(from, rows, cols);
    int target = 0;
    while (!copier.transpose && (groups[target].rows != rows || groups[target].cols != cols))
        target++;
    return ms_elements_copy(&copier, path.text, groups[target].name, error);
}

/* If a layer has become X, the old X becomes a layer. */
static ms_status copy_x(const origin *from, ms_error *error) {
    const int rows = axis_for(from, 0), cols = axis_for(from, 1);
    if (strcmp(from->member, "X") == 0)
        return MS_OK;
    if (rows == LOST_AXIS || cols == LOST_AXIS)
        return leave_out(from, "X", OTHER_AXIS, error);
    if (ms_hierarchy_kind_at(from->copier.from, path_in(from, "layers/X").text))
        return leave_out(from, "X", "a layer has that name", error);
    const ms_element_copier copier = copier_along(from, rows, cols);
    return ms_element_copy(&copier, path_in(from, "X").text, "layers/X", error);
}

/* It keeps all its columns. Before AnnData 0.7 its parts had dots in place of slashes. */
static ms_status copy_raw(const origin *from, ms_error *error) {
    const bool dotted = ms_hierarchy_kind_at(from->copier.from, path_in(from, "raw.X").text);
    const char *x = dotted ? "raw.X" : "raw/X";
    if (!has_contents(from, x) || strcmp(from->member, x) == 0)
        return MS_OK;
    if (axis_for(from, 0) != 0)
        return leave_out(from, x, OTHER_AXIS, error);
    const ms_element_copier by_row = copier_along(from, 0, NO_AXIS);
    MS_TRY(ms_group_write(by_row.out, "raw", "raw", error));
    MS_TRY(ms_element_copy(&by_row, path_in(from, x).text, "raw/X", error));
    MS_TRY(ms_element_copy(&from->copier, path_in(from, dotted ? "raw.var" : "raw/var").text,
                           "raw/var", error));
    return dotted
               ? leave_out(from, "raw.varm", "it is stored as before AnnData 0.7", error)
               : ms_element_copy(&from->copier, path_in(from, "raw/varm").text, "raw/varm", error);
}

static bool is_known(const char *name) {
    static const char *const others[] = {"X",   "obs",   "var",     "uns",
                                         "raw", "raw.X", "raw.var", "raw.varm"};
    bool known = false;
    for (size_t k = 0; k < sizeof others / sizeof *others; k++)
        known |= strcmp(name, others[k]) == 0;
    for (int k = 0; k < GROUPS; k++)
        known |= strcmp(name, groups[k].name) == 0;
    return known;
}

/* Nothing tells whether these run along an axis, so they go along only if none is cut. */
static ms_status copy_unknown(const origin *from, ms_error *error) {
    const bool whole = from->cuts[0].whole && from->cuts[1].whole && axis_for(from, 0) == 0;
    ms_names *children = NULL;
    ms_status status = ms_hierarchy_list(from->copier.from, from->root.text, &children, error);
    for (int64_t k = 0; status == MS_OK && k < ms_names_count(children); k++) {
        const char *name = ms_names_get(children, k);
        if (!is_known(name))
            status = whole && ms_element_check_name(from->copier.out, name, NULL) == MS_OK
                         ? ms_element_copy(&from->copier, path_in(from, name).text, name, error)
                         : leave_out(from, name, "it is no element of AnnData", error);
    }
    ms_names_destroy(children);
    return status;
}

static ms_status copy_elements(const origin *from, ms_error *error) {
    MS_TRY(copy_x(from, error));
    for (int k = 0; k < GROUPS; k++)
        MS_TRY(copy_group(from, k, error));
    MS_TRY(copy_raw(from, error));
    MS_TRY(ms_elements_copy(&from->copier, path_in(from, "uns").text, "uns", error));
    return copy_unknown(from, error);
}

static ms_status open_origin(const ms_writing *writing, origin *from, ms_error *error) {
    const ms_contents *contents = writing->origin;
    const ms_selection *selection = &writing->options.origin_selection;
    const int64_t counts[MS_AXES] = {writing->info.rows, writing->info.cols};
    from->member = ms_anndata_split(contents->members.data, &from->root);
    for (int axis = 0; axis < MS_AXES; axis++) {
        const ms_names_kind old_axis = (ms_names_kind)(axis != writing->origin_transposed);
        const char *noun = axis == 0 ? "row" : "column";
        ms_cut *cut = &from->cuts[axis];
        from->tables[axis] = ms_anndata_table_of(contents->members.data, old_axis);
        cut->selector = axis == 0 ? selection->rows : selection->cols;
        MS_TRY(ms_selector_places(&cut->selector, ms_contents_length(contents, old_axis), noun,
                                  &cut->places, error));
        if (writing->origin_renamed[axis])
            cut->new_names = axis == 0 ? writing->options.row_names : writing->options.column_names;
        cut->whole = ms_axis_is_run(&cut->places) && cut->places.count == cut->places.length;
        if (cut->places.count != counts[axis])
            return ms_fail(error, MS_ERROR_SHAPE,
                           "the matrix has %" PRId64 " %ss, but %" PRId64
                           " of its origin are selected",
                           counts[axis], noun, cut->places.count);
    }
    return ms_error_in_file(contents->hierarchy->name,
                            ms_hierarchy_reopen(contents->hierarchy, &from->copier.from, error),
                            error);
}

/* A node of the origin, or none. */
static ms_node node_at(const origin *from, const char *path) {
    ms_node node = {0};
    if (from->copier.from && ms_hierarchy_describe(from->copier.from, path, &node, NULL) != MS_OK)
        ms_node_free(&node);
    return node;
}

static ms_status write_root(const origin *from, ms_error *error) {
    ms_node root = node_at(from, from->root.text);
    const bool partial = root.has_opaque_attributes;
    root.kind = MS_GROUP;
    ms_node_set_encoding(&root, "anndata", "0.1.0");
    MS_TRY(ms_group_node_write(from->copier.out, "", &root, error));
    return partial ? ms_element_leave_out(from->copier.out, "an attribute",
                                          "it is no list of numbers or strings", error)
                   : MS_OK;
}

static ms_status write_frame(const origin *from, int axis, ms_error *error) {
    const ms_writing *writing = from->copier.out->writing;
    ms_node old = node_at(from, from->tables[axis].text);
    const ms_table *table = writing->tables[axis];
    const ms_frame_view frame = {
        axis == 0 ? writing->info.rows : writing->info.cols,
        axis == 0 ? writing->options.row_names : writing->options.column_names, table,
        table ? ms_table_index_title(table) : ms_node_text(&old, "_index")};
    const ms_status status = ms_frame_write(from->copier.out, frames[axis], &frame, error);
    ms_node_free(&old);
    return status;
}

/* X comes first, so that a container which knows that it cannot fit says so at once. */
static ms_status write_all(const ms_element_writer *out, origin *from, ms_error *error) {
    MS_TRY(out->writing->origin ? open_origin(out->writing, from, error) : MS_OK);
    MS_TRY(write_root(from, error));
    MS_TRY(ms_matrix_element_write(out, "X", (ms_item_type){0}, error));
    for (int axis = 0; axis < MS_AXES; axis++)
        MS_TRY(write_frame(from, axis, error));
    for (int k = 0; k < GROUPS; k++)
        MS_TRY(ms_group_write(out, groups[k].name, "dict", error));
    MS_TRY(ms_group_write(out, "uns", "dict", error));
    return out->writing->origin ? copy_elements(from, error) : MS_OK;
}

ms_status ms_anndata_write(const ms_element_writer *out, ms_error *error) {
    origin from = {.copier = {.out = out, .nodes = &from.nodes}};
    const int limit = ms_limit_threads_for(ms_matrix_context(out->writing->matrix));
    const ms_status status = write_all(out, &from, error);
    (void)ms_limit_threads(limit);
    for (int axis = 0; axis < MS_AXES; axis++)
        free((void *)from.cuts[axis].places.list);
    ms_hierarchy_release(from.copier.from);
    return status;
}
