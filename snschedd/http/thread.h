/* thread.h: a thread for a call that moves files. Trees and archives are read and written in straight lines,
 * at the client's pace, so they can have neither the loop nor one of its few workers. */
#pragma once

#include "snschedd/http/call.h"

/* Has `run` work on the call, and then `then` on the loop unless the call is over. Too many give 429. */
void api_thread_start(struct api_call *c, api_step *run, api_step *then);
/* On the thread: has the loop take `step`, and sleeps until api_thread_resume(). It fails once the call is
 * over. */
int api_thread_await(struct api_call *c, api_step *step, struct error *err);
/* On the loop. It does nothing unless the thread sleeps. */
void api_thread_resume(struct api_call *c);
