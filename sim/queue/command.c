/* `ogive-sim queue`, which prints when the jobs of a log would start. */
#include <inttypes.h>
#include <stdio.h>

#include "common/os/args.h"
#include "sim/commands.h"
#include "sim/queue/machine.h"

int cmd_queue(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim queue",
        .summary =
            "Prints job,start: the second at which each job of a log starts in the scheduler's order.\n"
            "The order knows the time that each job asked for, but not how long it ran.",
        .examples = "  ogive-sim queue KTH-SP2-1996-2.1-cln.swf.gz\n",
    };
    const char *path = NULL;
    uint32_t processors = 0;
    const struct option options[] = {
        {"LOG", NULL, parse_text, &path, "In the Standard Workload Format", .required = true},
        {"--processors", "N", parse_count, &processors,
         .help = "The machine's size (default: the log's MaxProcs)"},
        {0},
    };
    int status;
    if (!args_parse(&usage, options, argc, argv, &status))
        return status;
    struct error err;
    struct swf_log log;
    if (swf_read(path, processors, &log, &err) < 0) {
        status = complain(STATUS_USAGE, "%s", err.text);
    } else {
        SCOPED_FREE int64_t *starts_s = machine_schedule(&log);
        puts("job,start");
        for (size_t i = 0; i < log.jobs.n; i++)
            printf("%" PRId64 ",%" PRId64 "\n", log.jobs.items[i].number, starts_s[i]);
        status = STATUS_DONE;
    }
    VEC_FREE(&log.jobs);
    return status;
}
