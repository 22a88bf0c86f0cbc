#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/receive.h"

int command_fetch(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive fetch",
        "Copies the files that a job created or changed to DIR/PATH, or to DIR/INDEX/PATH for an array. A\n"
        "file here that differs is kept, and the status is 1, unless the job's --out names it.",
        "  ogive fetch ID --to results\n  ogive fetch ID --task 17 --flat\n",
    };
    SCOPED(client_close) struct client c = {0};
    SCOPED(reply_free) struct reply r = {0};
    struct job_name name;
    struct receiving how = {.selection = {EVERY, EVERY}};
    job_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"--to", "DIR", parse_text, &how.to, "The folder, which is made if need be", .fallback = "."},
        {"--task", "INDEX", parse_selected, &how.selection.index, .help = "Only this task of an array"},
        {"--flat", .out = &how.flat, .help = "Make no folder for each task"},
        {"--force", .out = &how.force, .help = "Replace files here that differ"},
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status))
        return status;
    if (!how.to[0])
        return client_fail(&c, STATUS_USAGE, "--to: the path is empty");
    status = job_find(&c, &name.ticket, &r);
    return status == STATUS_DONE ? receive_results(&c, &r, &how) : status;
}
