#include "cnagent/owner/settings.h"

#include <string.h>

#include "cnagent/runner/settings.h"
#include "common/os/file.h"
#include "common/os/login.h"

/* Names are looked up as the config is read, so that no request waits for a directory service. */
static int parse_user(const char *text, void *out, struct error *err)
{
    const struct passwd *user = local_account_find(text);
    if (!user)
        return error_set(err, "this machine has no account '%s'", text);
    *(uid_t *)out = user->pw_uid;
    return 0;
}

static int parse_pressure(const char *text, void *out, struct error *err)
{
    return parse_share(text_equal(text, "off") || text_equal(text, "false") ? "0" : text, out, err);
}

#define AT(field) CONFIG_FIELD(struct owner_config, field)

const struct config_key owner_keys[] = {
    {"owner.hours", CONFIG_ITEMS(CONFIG_LIST, struct owner_config, hours), parse_opening_hours,
     .help = "When the host is open, in local time, such as 'Mon-Fri 18:00-08:00'; by default always"},
    {"owner.console", AT(rules.console), parse_bool, "true", .help = "Give way to someone at the console"},
    {"owner.battery", AT(rules.battery), parse_bool, "true", .help = "Give way while on battery"},
    {"owner.gpu", AT(rules.gpu), parse_bool, "true", .help = "Give up a GPU that the host's own work uses"},
    {"owner.memory_pressure", AT(rules.pressure[STALL_MEMORY]), parse_pressure, "10%",
     .help = "Give way when the host's own work waits this much of the time for memory; or off"},
    {"owner.io_pressure", AT(rules.pressure[STALL_IO]), parse_pressure, "30%", .help = "The same for I/O"},
    {"owner.pressure_for", AT(rules.pressure_ms), parse_period, "15s", .help = "How long pressure must last"},
    {"owner.move_after", AT(rules.move_after_ms), parse_period, "10m",
     .help = "Move a job that has been frozen, or without CPU, for this long"},
    {"owner.users", CONFIG_ITEMS(CONFIG_LIST, struct owner_config, users), parse_user,
     .help = "Accounts that may pause jobs, besides root and whoever is at the console"},
    {"owner.groups", CONFIG_ITEMS(CONFIG_LIST, struct owner_config, groups), parse_local_group,
     .help = "Groups whose members may"},
    {"owner.socket", AT(socket), parse_path, .help = "Where they reach the agent; by default STATE_DIR.sock",
     .fixed = true},
    {0},
};

void owner_config_complete(struct owner_config *c, const struct config *file, struct owner_facts facts)
{
    struct owner_settings *rules = &c->rules;
    SCOPED_FREE char *slice =
        alloc_printf("%s/sys/fs/cgroup/system.slice/io.pressure", c->probe_root ? c->probe_root : "");
    bool guards = facts.runs_jobs && facts.serves_others;
    c->by_slice = facts.has_units && file_exists(slice);
    rules->console &= guards || config_has(file, "owner.console");
    rules->battery &= guards || config_has(file, "owner.battery");
    rules->gpu &= guards || config_has(file, "owner.gpu");
    if (!guards && !config_has(file, "owner.memory_pressure"))
        rules->pressure[STALL_MEMORY] = 0;
    /* In the whole machine's figure, one job that reads a large file looks like an owner who is kept waiting.
     */
    if (!(guards && c->by_slice) && !config_has(file, "owner.io_pressure"))
        rules->pressure[STALL_IO] = 0;
}

/* It lies beside the state folder, which only the agent's account may enter. */
char *owner_socket_path(const char *socket, const char *state_dir)
{
    size_t length = strlen(state_dir);
    while (length > 1 && state_dir[length - 1] == '/')
        length--;
    return socket ? alloc_string(socket) : alloc_printf("%.*s.sock", (int)length, state_dir);
}
