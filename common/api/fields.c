#include "common/api/fields.h"

#include <assert.h>

static const char *help_of(const struct user_field *f, enum help_for help)
{
    if (help == HELP_JOB && f->job_help)
        return f->job_help;
    return help == HELP_RENEWAL && f->renewal_help ? f->renewal_help : f->help;
}

void fields_as_options(const struct user_field *table, unsigned groups, enum help_for help, void *options,
                       struct option rows[FIELDS_MAX])
{
    for (const struct user_field *f = table; f->group; f++) {
        assert(f - table < FIELDS_MAX - 1);
        if (f->flag && f->group & groups)
            *rows++ = (struct option){.name = f->flag,
                                      .value = f->value,
                                      .parse = f->flag_parse ? f->flag_parse : f->parse,
                                      .out = (char *)options + f->offset,
                                      .help = help_of(f, help),
                                      .fallback = f->fallback,
                                      .repeats = f->shape != FIELD_ONE};
    }
    *rows = (struct option){0};
}

void fields_as_file_keys(const struct user_field *table, unsigned files, struct config_key rows[FIELDS_MAX])
{
    for (const struct user_field *f = table; f->group; f++)
        if (f->files & files)
            *rows++ = (struct config_key){.name = f->file_key ? f->file_key : f->key,
                                          .offset = f->file_offset,
                                          .size = f->file_size,
                                          .parse = f->file_parse ? f->file_parse : f->parse,
                                          .help = f->help,
                                          .shape = f->shape == FIELD_PAIRS ? CONFIG_MAP : CONFIG_ONE};
    *rows = (struct config_key){0};
}
