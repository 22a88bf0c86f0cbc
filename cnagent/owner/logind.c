#include "cnagent/owner/logind.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <string.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-login.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

#define CALL_TIMEOUT_US UINT64_C(2000000)
// clang-format off
#define FUNCTIONS(X)                                                                         \
    X(get_seats) X(seat_get_active) X(session_get_class) X(uid_get_seats) X(bus_open_system) \
    X(bus_set_method_call_timeout) X(bus_path_encode) X(bus_get_property_trivial) X(bus_close_unref)
// clang-format on
#define POINTER(name) __typeof__(sd_##name) *name; // NOLINT(bugprone-macro-parentheses): it is a declarator
#define ROW(name) {"sd_" #name, &sd.name},

static struct {
    FUNCTIONS(POINTER)
    bool loaded;
} sd;

static void load(void)
{
    static const struct {
        const char *name;
        void *pointer;
    } functions[] = {FUNCTIONS(ROW)};
    void *library = dlopen("libsystemd.so.0", RTLD_NOW);
    sd.loaded = library;
    for (size_t i = 0; sd.loaded && i < LENGTH(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        memcpy(functions[i].pointer, &function, sizeof function);
        sd.loaded = function;
    }
}

/* The library would add a tenth to the agent's memory, so it is loaded only once someone has logged in. */
static bool has_sessions(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    glob_t found = {0};
    bool any = glob("/run/systemd/sessions/*", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any && pthread_once(&once, load) == 0 && sd.loaded;
}

bool logind_is_at_seat(uid_t uid)
{
    return has_sessions() && sd.uid_get_seats(uid, true, NULL) > 0;
}

/* False if logind does not answer, which leaves the machine to the person. */
static bool has_hint(sd_bus **bus, const char *session, const char *name)
{
    SCOPED_FREE char *path = NULL;
    int hint = 0;
    if (!*bus && (sd.bus_open_system(bus) < 0 || sd.bus_set_method_call_timeout(*bus, CALL_TIMEOUT_US) < 0))
        return false;
    if (sd.bus_path_encode("/org/freedesktop/login1/session", session, &path) < 0 ||
        sd.bus_get_property_trivial(*bus, "org.freedesktop.login1", path, "org.freedesktop.login1.Session",
                                    name, NULL, 'b', &hint) < 0)
        *bus = sd.bus_close_unref(*bus);
    return hint;
}

/* A login screen is a session too, of another class. */
static bool is_in_use(sd_bus **bus, const char *seat)
{
    SCOPED_FREE char *session = NULL;
    SCOPED_FREE char *class = NULL;
    return sd.seat_get_active(seat, &session, NULL) >= 0 && sd.session_get_class(session, &class) >= 0 &&
           strncmp(class, "user", strlen("user")) == 0 && !has_hint(bus, session, "IdleHint") &&
           !has_hint(bus, session, "LockedHint");
}

bool logind_seat_is_in_use(sd_bus **bus)
{
    SCOPED_FREE char **seats = NULL;
    bool in_use = false;
    for (int i = has_sessions() ? sd.get_seats(&seats) : 0; i-- > 0;) {
        in_use = in_use || is_in_use(bus, seats[i]);
        free(seats[i]);
    }
    return in_use;
}

void logind_close(sd_bus *bus)
{
    if (bus)
        sd.bus_close_unref(bus);
}
