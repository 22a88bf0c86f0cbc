/* commands.h: the commands of the person at the machine. They need no certificate. */
#pragma once

int command_pause(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_jobs_here(int argc, char **argv);
