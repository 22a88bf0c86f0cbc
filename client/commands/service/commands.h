/* commands.h: the subcommands of ogive service, one file each. They return the exit status. */
#pragma once

int service_command_apply(int argc, char **argv);
int service_command_list(int argc, char **argv);
int service_command_show(int argc, char **argv);
int service_command_scale(int argc, char **argv);
int service_command_delete(int argc, char **argv);
int service_command_report(int argc, char **argv);
