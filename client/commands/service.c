#include "client/commands/commands.h"
#include "client/commands/service/commands.h"
#include "common/os/args.h"

int command_service(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive service", "Keeps a command running in as many replicas as its load needs.", NULL};
    static const struct command commands[] = {
        {"apply", service_command_apply, "Start or change one, from a file"},
        {"list", service_command_list, "List them"},
        {"show", service_command_show, "Show one, with its replicas and decisions"},
        {"scale", service_command_scale, "Change its bounds"},
        {"delete", service_command_delete, "Stop it and forget it"},
        {"report", service_command_report, "Tell it its request rate and latency"},
        {0},
    };
    return args_dispatch(&usage, commands, argc, argv);
}
