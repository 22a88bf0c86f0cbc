/* commands.h: the subcommands of ogive, one file each. They return the exit status. */
#pragma once

int command_up(int argc, char **argv);
int command_down(int argc, char **argv);
int command_init(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_plan_sites(int argc, char **argv);
int command_pki(int argc, char **argv);
int command_token(int argc, char **argv);
int command_match(int argc, char **argv);
int command_lease(int argc, char **argv);
int command_renew(int argc, char **argv);
int command_release(int argc, char **argv);
int command_leases(int argc, char **argv);
int command_catalog(int argc, char **argv);
int command_usage(int argc, char **argv);
int command_activity(int argc, char **argv);
int command_run(int argc, char **argv);
int command_submit(int argc, char **argv);
int command_requeue(int argc, char **argv);
int command_batch(int argc, char **argv);
int command_wait(int argc, char **argv);
int command_logs(int argc, char **argv);
int command_cancel(int argc, char **argv);
int command_jobs(int argc, char **argv);
int command_service(int argc, char **argv);
int command_hosts(int argc, char **argv);
int command_groups(int argc, char **argv);
int command_status(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_audit(int argc, char **argv);
int command_drain(int argc, char **argv);
int command_undrain(int argc, char **argv);
int command_forget(int argc, char **argv);
int command_export(int argc, char **argv);
int command_forecast(int argc, char **argv);
