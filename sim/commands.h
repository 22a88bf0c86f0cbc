/* commands.h: the subcommands of ogive-sim, one file each. */
#pragma once

int cmd_announce(int argc, char **argv);
int cmd_audit(int argc, char **argv);
int cmd_federation(int argc, char **argv);
int cmd_backtest(int argc, char **argv);
int cmd_batch(int argc, char **argv);
int cmd_cluster(int argc, char **argv);
int cmd_deadline(int argc, char **argv);
int cmd_train(int argc, char **argv);
int cmd_forecast(int argc, char **argv);
int cmd_balance(int argc, char **argv);
int cmd_arima(int argc, char **argv);
int cmd_energy(int argc, char **argv);
int cmd_promises(int argc, char **argv);
int cmd_harvest(int argc, char **argv);
int cmd_finish(int argc, char **argv);
int cmd_queue(int argc, char **argv);
int cmd_quotes(int argc, char **argv);
int cmd_scale(int argc, char **argv);
int cmd_generate(int argc, char **argv);
int cmd_load(int argc, char **argv);
int command_chaos(int argc, char **argv);
