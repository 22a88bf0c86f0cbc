/* fields.h: the table of a request's fields, and their parsers. */
#pragma once

#include "common/api/fields.h"
#include "common/model/job.h"
#include "common/os/config/document.h"

/* The GPUs of a demand that does not mention them. */
#define GPUS_UNSTATED UINT32_MAX

/* What a YAML file's request keys are read into. The labels belong to the file. */
struct written_request {
    struct request request;
    char site[NAME_SIZE];
    LIST(struct label) labels;
};

/* Its rows fill a struct request_options or, from a file, a struct written_request. */
extern const struct user_field request_fields[];

parse_fn parse_availability; /* double */
parse_fn parse_policy_name;  /* char[NAME_SIZE] */

/* From a list of words, which it borrows. */
int command_from_item(const struct item *list, struct arena *arena, struct command_line *out,
                      struct error *err);
