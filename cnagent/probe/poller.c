#include "cnagent/probe/poller.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "common/base/alloc.h"

struct poller {
    struct poller_task task;
    void *draft; /* The thread's own copy of the answer. */
    pthread_t thread;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    bool asked, in_call, closing, abandoned, answered;
    double asked_at_s;
    void *answer;
};

static void release(struct poller *p)
{
    pthread_mutex_destroy(&p->lock);
    pthread_cond_destroy(&p->changed);
    p->task.release(p->task.state);
    free(p->draft);
    free(p->answer);
    free(p);
}

/* Called with the lock held, which it gives up for the call. */
static void call(struct poller *p)
{
    p->in_call = true;
    pthread_mutex_unlock(&p->lock);
    p->task.call(p->task.state, p->draft);
    pthread_mutex_lock(&p->lock);
    p->in_call = p->asked = false;
    p->answered = true;
    memcpy(p->answer, p->draft, p->task.answer_size);
    pthread_cond_broadcast(&p->changed);
}

static void *serve(void *poller)
{
    struct poller *p = poller;
    pthread_mutex_lock(&p->lock);
    while (!p->closing) {
        if (p->asked)
            call(p);
        else
            pthread_cond_wait(&p->changed, &p->lock);
    }
    bool abandoned = p->abandoned;
    pthread_mutex_unlock(&p->lock);
    if (abandoned)
        release(p);
    return NULL;
}

struct poller *poller_create(struct poller_task task, double now_s, struct error *err)
{
    struct poller *p = alloc_array(1, sizeof *p);
    *p = (struct poller){.task = task,
                         .draft = alloc_array(1, task.answer_size),
                         .asked = true,
                         .asked_at_s = now_s,
                         .answer = alloc_array(1, task.answer_size)};
    pthread_mutex_init(&p->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&p->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    /* The thread blocks every signal, since one delivered to it while it is stuck would be lost. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&p->thread, NULL, serve, p);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return p;
    release(p);
    error_format(err, "cannot start a thread: %s", strerror(failure));
    return NULL;
}

void poller_destroy(struct poller *p)
{
    if (!p)
        return;
    pthread_mutex_lock(&p->lock);
    pthread_t thread = p->thread;
    bool abandoned = p->abandoned = p->in_call; /* Then the thread cleans up, if it ever returns. */
    p->closing = true;
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
    if (abandoned) {
        pthread_detach(thread);
    } else {
        pthread_join(thread, NULL);
        release(p);
    }
}

void poller_await(struct poller *p, int seconds, void *answer)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += seconds;
    pthread_mutex_lock(&p->lock);
    while (!p->answered && pthread_cond_timedwait(&p->changed, &p->lock, &deadline) == 0)
        continue;
    memcpy(answer, p->answer, p->task.answer_size);
    pthread_mutex_unlock(&p->lock);
}

bool poller_read(struct poller *p, double now_s, void *answer)
{
    pthread_mutex_lock(&p->lock);
    bool fresh = p->answered && !(p->asked && now_s - p->asked_at_s > POLLER_PATIENCE_S);
    memcpy(answer, p->answer, p->task.answer_size);
    if (!p->asked) {
        p->asked = true;
        p->asked_at_s = now_s;
        pthread_cond_broadcast(&p->changed);
    }
    pthread_mutex_unlock(&p->lock);
    return fresh;
}
