#include "common/daemon/shell/backup_command.h"

#include <stdio.h>

#include "common/os/args.h"
#include "common/os/store/backup.h"

static int carry_out(const struct backup_command *files, const struct setup *s, struct error *err)
{
    struct phrase whose = identity_describe(&s->node.self);
    const char *folder = s->config->state_dir;
    if (files->backup) {
        if (backup_make(folder, whose.text, files->backup, err) < 0)
            return error_wrap(err, "no backup was made");
        printf("Copied the state of %s to %s.\n", whose.text, files->backup);
        return 0;
    }
    if (backup_restore(folder, whose.text, files->restore, err) < 0)
        return error_wrap(err, "nothing was restored");
    printf("Restored %s to %s.\n", files->restore, folder);
    if (s->node.self.role == ROLE_HOST)
        printf(
            "It lacks any lease that was granted since, so the host will grant nothing until max_lease has\n"
            "passed, or an admin runs 'ogive undrain %s'.\n",
            s->config->name);
    return 0;
}

int backup_command_run(const struct backup_command *files, const struct setup_form *form,
                       const char *config_path)
{
    struct error err;
    struct setup *s = setup_read(form, config_path, NULL, &err);
    if (!s)
        return complain(STATUS_USAGE, "%s", err.text);
    int status = carry_out(files, s, &err) < 0 ? complain(STATUS_FAILED, "%s", err.text) : STATUS_DONE;
    setup_destroy(s);
    return status;
}
