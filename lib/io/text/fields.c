#include "io/text/fields.h"

static const char *closing_quote(const char *at, const char *end) {
    for (; at < end; at += *at == '"' ? 2 : 1) /* a doubled quote stands for itself */
        if (*at == '"' && (at + 1 == end || at[1] != '"'))
            return at;
    return NULL;
}

bool ms_fields_next(ms_fields *fields) {
    const char separator = fields->separator, *at = fields->rest.begin, *end = fields->rest.end;
    while (at < end && ms_is_blank(*at) && (*at != separator || separator == ' '))
        at++;
    if (fields->done || (separator == ' ' && at == end))
        return false;
    const char *begin = at, *close = at < end && *at == '"' ? closing_quote(at + 1, end) : NULL;
    at = close ? close : at;
    if (separator == ' ')
        while (at < end && !ms_is_blank(*at))
            at++;
    else
        while (at < end && *at != separator)
            at++;
    fields->text = ms_text_trim((ms_text){begin, at});
    fields->quoted = close && fields->text.end == close + 1;
    if (fields->quoted)
        fields->text = (ms_text){begin + 1, close};
    fields->done = at == end;
    fields->rest.begin = at + !fields->done;
    return true;
}

bool ms_name_needs_guard(ms_text name) {
    while (!ms_text_is_empty(name) && *name.begin == '\'')
        name.begin++;
    return !ms_text_is_empty(name) && strchr("=+-@\t\r", *name.begin);
}

void ms_fields_add_text(const ms_fields *fields, ms_buffer *names) {
    ms_text name = fields->text;
    for (const char *quote = NULL;
         fields->quoted && (quote = ms_text_find(name, '"')) && quote + 1 < name.end;) {
        ms_buffer_add_utf8(names, (ms_text){name.begin, quote + 1});
        name.begin = quote + 2;
    }
    ms_buffer_add_name(names, name);
}

void ms_fields_add_name(const ms_fields *fields, ms_buffer *names) {
    ms_fields unguarded = *fields;
    if (ms_name_needs_guard(fields->text) && *fields->text.begin == '\'')
        unguarded.text.begin++;
    ms_fields_add_text(&unguarded, names);
}
