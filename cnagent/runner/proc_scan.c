#include "cnagent/runner/proc_scan.h"

/* The items of both lists start with their pid, so this orders either. */
static int compare_pids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

#define FIND_PID(list, pid) VEC_FIND(list, &(pid), compare_pids)

/* A supervisor may have started its job before it reports its pid, and both were then taken to be unrelated.
 */
static void forget_if_mistaken(unrelated_list *unrelated, const pid_list *roots)
{
    VEC_EACH (root, roots)
        if (FIND_PID(unrelated, *root))
            unrelated->n = 0;
}

struct proc_scan proc_scan_begin(const pid_list *roots, unrelated_list *unrelated, proc_fn *visit,
                                 void *context)
{
    if (unrelated)
        forget_if_mistaken(unrelated, roots);
    return (struct proc_scan){.roots = roots, .unrelated = unrelated, .visit = visit, .context = context};
}

bool proc_scan_skip_unrelated(struct proc_scan *l, pid_t pid, ino_t inode)
{
    const struct unrelated_pid *known = l->unrelated ? FIND_PID(l->unrelated, pid) : NULL;
    if (!known || known->inode != inode)
        return false;
    VEC_PUSH(&l->seen, ((struct scanned_proc){.process.pid = pid, .inode = inode, .is_unrelated = true}));
    return true;
}

static bool inherit_root(const struct proc_scan *l, struct proc *process)
{
    const struct scanned_proc *parent = FIND_PID(&l->seen, process->parent);
    process->root = parent ? parent->process.root : 0;
    return process->root;
}

void proc_scan_add(struct proc_scan *l, struct proc process, ino_t inode)
{
    VEC_EACH (root, l->roots)
        if (*root == process.pid)
            process.root = process.pid;
    if (process.root || inherit_root(l, &process))
        l->visit(l->context, &process);
    VEC_PUSH(&l->seen, ((struct scanned_proc){.process = process, .inode = inode}));
}

/* Once pids have wrapped, a child can come before its parent. */
static void visit_the_rest(struct proc_scan *l)
{
    for (bool more = true; more;) {
        more = false;
        VEC_EACH (s, &l->seen) {
            if (!s->process.root && inherit_root(l, &s->process)) {
                l->visit(l->context, &s->process);
                more = true;
            }
        }
    }
}

/* A process is not remembered if an ancestor went away during the listing, since it may be a descendant. */
static void remember_unrelated(struct proc_scan *l)
{
    l->unrelated->n = 0;
    VEC_EACH (s, &l->seen) {
        const struct scanned_proc *parent = FIND_PID(&l->seen, s->process.parent);
        s->is_unrelated |= !s->process.root && (!s->process.parent || (parent && parent->is_unrelated));
        if (s->is_unrelated)
            VEC_PUSH(l->unrelated, ((struct unrelated_pid){.pid = s->process.pid, .inode = s->inode}));
    }
}

void proc_scan_end(struct proc_scan *l)
{
    visit_the_rest(l);
    if (l->unrelated)
        remember_unrelated(l);
    VEC_FREE(&l->seen);
}
