/* options.h: a job, as it is written on the command line of run and submit. */
#pragma once

#include "client/commands/shared/request_options.h"
#include "common/api/job/options.h"

/* `wait` is the default for --wait, and `more` is the command's own options. Returns as args_parse() does;
 * free the options either way. */
bool job_options_parse(struct job_options *o, struct client *c, const struct usage *usage, const char *wait,
                       const struct option *more, int argc, char **argv, int *status);
/* Its two halves, for a command with a table of its own. The second returns a status. */
void job_options_prepare(struct job_options *o, const char *wait);
int job_options_finish(struct job_options *o, struct client *c);

static inline bool option_names_files(const char *name)
{
    return text_equal(name, "--in") || text_equal(name, "--exclude") || text_equal(name, "--out");
}

/* Refuses a command that is really a further value of one of those options, and names an option that may be
 * the command's. Returns a status. */
int job_options_check_words(const struct job_options *o, struct client *c, int argc, char **argv);
