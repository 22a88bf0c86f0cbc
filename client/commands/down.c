/* ogive down: stops the daemons of one local cluster. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/commands/commands.h"
#include "client/commands/local/stop.h"
#include "client/lib/local/manifest.h"
#include "client/lib/local/process.h"
#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/file.h"

/* Supervisors outlive their agents. Each is "ogive-job run FOLDER". */
static size_t count_jobs(const char *dir)
{
    static const char name[] = "/ogive-job\0run";
    struct path inside = path_of("%s/", dir);
    size_t jobs = 0;
    glob_t found = {0};
    glob("/proc/[0-9]*/cmdline", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char line[2 * sizeof inside.text] = "";
        FILE *file = fopen(found.gl_pathv[i], "re");
        if (!file)
            continue;
        const char *at = memmem(line, fread(line, 1, sizeof line - 1, file), name, sizeof name);
        jobs += at && strncmp(at + sizeof name, inside.text, strlen(inside.text)) == 0;
        fclose(file);
    }
    globfree(&found);
    return jobs;
}

static void report(struct path dir, size_t stopped, int killed, bool json)
{
    size_t jobs = count_jobs(dir.text);
    text_make_plain(dir.text);
    if (json)
        json_print(json_pack("{ss sI si sI}", "dir", dir.text, "stopped", (json_int_t)stopped, "killed",
                             killed, "jobs", (json_int_t)jobs));
    else if (!stopped)
        printf("%s is running in %s\n", jobs ? "No daemon" : "Nothing", dir.text);
    else
        printf("Stopped %zu daemon%s%s. Their state stays in %s\n", stopped, plural(stopped),
               killed ? phrase_of(", %d by force", killed).text : "", dir.text);
    if (jobs)
        complain(
            STATUS_DONE,
            "%zu %s still running, until done or out of lease; after 'ogive up', 'ogive cancel' ends one",
            jobs, jobs == 1 ? "job is" : "jobs are");
}

static int stop_cluster(struct cluster *c, bool json)
{
    struct error err;
    if (manifest_exists(c) && manifest_load(c, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    SCOPED(vec_free) pid_list pids = {0};
    VEC_EACH (m, &c->members) {
        pid_t pid = process_holding(member_file(c, m, "pid").text);
        if (pid)
            VEC_PUSH(&pids, pid);
    }
    int killed = stop_processes(&pids, &err);
    if (killed >= 0)
        report(c->dir, pids.n, killed, json);
    return killed < 0 ? complain(STATUS_FAILED, "%s", err.text) : STATUS_DONE;
}

int command_down(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive down",
        .summary = "Stops the daemons that 'ogive up' started, and keeps their history and leases.",
    };
    const char *dir = NULL;
    bool json = false;
    const struct option options[] = {
        {"--dir", "DIR", parse_text, &dir,
         .help = "The cluster's folder (default ~/.local/state/ogive/local)"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    SCOPED(cluster_free) struct cluster c = {0};
    if (cluster_locate(&c, dir, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    if (!file_exists(c.dir.text)) {
        report(c.dir, 0, 0, json);
        return STATUS_DONE;
    }
    SCOPED_FD int lock = cluster_lock(&c, &err);
    if (lock < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    return stop_cluster(&c, json);
}
