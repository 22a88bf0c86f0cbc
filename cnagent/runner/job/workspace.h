/* workspace.h: a job's scratch folder, SCRATCH/ogive-jobs-UID/RUN-MARK, where UID is the agent's. */
#pragma once

#include "cnagent/runner/job/account.h"

enum { WORKSPACE_FOLDERS = 3 };

struct workspace {
    char *home;
    /* The job's folder, $HOME and $TMPDIR. Where its files are kept they are folders in `home`, and else
     * that. */
    char *work, *own_home, *own_temporary;
    char *temporary; /* Beside it. It holds the job's /tmp and /var/tmp. */
    /* They were opened outside the job's namespaces, so nothing that is mounted there shows below them. */
    int home_fd, temporary_fd;
};

int workspace_make(struct workspace *w, const struct run_plan *plan, const struct job_account *account,
                   struct error *err);
/* Follows no link and enters no other filesystem, however deep the tree is and whoever changes it. */
void workspace_remove(const struct run_plan *plan);
/* Opens the job's folder, unless the job has put something else in its place. Returns -1 with errno. */
int workspace_open_work(const struct run_plan *plan);
/* Also if it is gone. */
bool workspace_work_is_empty(const struct run_plan *plan);
