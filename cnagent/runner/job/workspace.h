/* workspace.h: a job's scratch folder, SCRATCH/ogive-jobs-UID/RUN-MARK, where UID is the agent's. */
#pragma once

#include "cnagent/runner/job/account.h"

struct workspace {
    char *home;
    char *temporary; /* Beside it. It holds the job's /tmp and /var/tmp. */
    /* They were opened outside the job's namespaces, so nothing that is mounted there shows below them. */
    int home_fd, temporary_fd;
};

int workspace_make(struct workspace *w, const struct run_plan *plan, const struct job_account *account,
                   struct error *err);
/* Follows no link and enters no other filesystem, however deep the tree is and whoever changes it. */
void workspace_remove(const struct run_plan *plan);
