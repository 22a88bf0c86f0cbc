/* export.h: writes a job's results as an archive, with the paths that `ogive fetch` gives them. */
#pragma once

#include "common/api/job/results.h"

struct archive_form {
    const char *name; /* Also what a file's name ends in. */
    const char *media_type;
};

parse_fn parse_archive_form; /* const struct archive_form * */

/* After results_place(). One that fails is left without its end. */
int export_archive(struct results *all, const struct archive_form *form, struct text_sink sink,
                   struct error *err);
