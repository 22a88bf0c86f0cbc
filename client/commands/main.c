#include <string.h>

#include "client/commands/commands.h"
#include "common/os/args.h"

/* Lets "ogive --config FILE hosts" mean "ogive hosts --config FILE". */
static void bring_command_forward(int argc, char **argv)
{
    int at = 1;
    while (at < argc && (text_equal(argv[at], "--json") || strncmp(argv[at], "--config", 8) == 0))
        at += text_equal(argv[at], "--config") ? 2 : 1;
    if (at == 1 || at >= argc)
        return;
    char *command = argv[at];
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = command;
}

int main(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive",
        "Finds the hosts that will really have capacity free, and holds it for you.\n"
        "Exit status: 0 done, 1 failed, 2 bad usage or input, 3 refused.",
        "  ogive up\n  ogive match --cpu 100m --memory 64Mi\n  ogive lease --cpu 8 --memory 16Gi "
        "--availability 95% --for 4h\n",
    };
    static const struct command commands[] = {
        {"match", command_match, "Find hosts that fit a request"},
        {"lease", command_lease, "Hold capacity"},
        {"renew", command_renew, "Prolong or resize a lease"},
        {"release", command_release, "Give a lease back"},
        {"leases", command_leases, "List leases"},
        {"run", command_run, "Run a command on a host that fits"},
        {"submit", command_submit, "Queue a job"},
        {"batch", command_batch, "Plan a bag of tasks over the hosts, and run it"},
        {"jobs", command_jobs, "List jobs"},
        {"wait", command_wait, "Wait for a job, and exit with its status"},
        {"logs", command_logs, "Print a job's output"},
        {"cancel", command_cancel, "End a job, or all of yours"},
        {"requeue", command_requeue, "Run a job or its failed tasks again"},
        {"files", command_files, "List the files that a job left"},
        {"fetch", command_fetch, "Copy them here"},
        {"purge", command_purge, "Delete a job's files and output"},
        {"service", command_service, "Keep a command running, and scale it with its load"},
        {"catalog", command_catalog, "List and edit templates of requests and services"},
        {"calendar", command_calendar, "Show what can be promised in the coming week, and what is booked"},
        {"explain", command_explain, "Show why a host would grant or refuse"},
        {"audit", command_audit, "Set what was promised beside what was delivered"},
        {"usage", command_usage, "Show what users and peers hold, beside their quotas"},
        {"report", command_report, "Show who used how much, and what was idle"},
        {"activity", command_activity, "Show who did what"},
        {"hosts", command_hosts, "List hosts and what they have free"},
        {"groups", command_groups, "Show the groups that sites announce"},
        {"status", command_status, "Show sites and peers"},
        {"watch", command_watch, "Follow announcements"},
        {"drain", command_drain, "Have a host take no new leases"},
        {"undrain", command_undrain, "Have it take them again"},
        {"forget", command_forget, "Take a host that is gone off the lists"},
        {"forecast", command_forecast, "Forecast a host's load, or a series in a file"},
        {"export", command_export, "Write the hosts' history as a trace"},
        {"up", command_up, "Start a cluster on this machine"},
        {"down", command_down, "Stop it"},
        {"invite", command_invite, "Print the line with which a machine or a person joins"},
        {"login", command_login, "Join a site as a person"},
        {"peer", command_peer, "Accept another organisation's invitation"},
        {"revoke", command_revoke, "Shut a machine, a person or a peer out"},
        {"init", command_init, "Make each machine's config and certificates from an inventory"},
        {"plan-sites", command_plan_sites, "Split a network into sites"},
        {"doctor", command_doctor, "Check this machine's configs, certificates and connections"},
        {"token", command_token, "Issue and revoke tokens for the HTTP API"},
        {"pki", command_pki, "Make, list and revoke certificates"},
        {0},
    };
    bring_command_forward(argc, argv);
    return args_dispatch(&usage, commands, argc, argv);
}
