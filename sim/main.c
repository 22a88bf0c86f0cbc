#include "common/os/args.h"
#include "sim/commands.h"

int main(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim",
        .summary = "Measures Ogive's own code on traces and in virtual time. A --seed fixes the result.",
    };
    static const struct command commands[] = {
        {"cluster", cmd_cluster, "Group rows of counts by EM, with the number of groups by BIC"},
        {"quotes", cmd_quotes, "Print what each host of a trace would have quoted"},
        {"promises", cmd_promises, "Fill the hosts of a trace with leases, and count those kept"},
        {"harvest", cmd_harvest, "Count the idle CPU of a trace that an endless bag of tasks would get"},
        {"finish", cmd_finish, "Promise when bags of tasks are done on a trace, and count those met"},
        {"generate", cmd_generate, "Write a trace of made-up hosts"},
        {"queue", cmd_queue, "Print when the jobs of a log would start"},
        {"batch", cmd_batch, "Compare planners on a bag of tasks"},
        {"deadline", cmd_deadline, "Compare three ways of placing tasks with deadlines on a network"},
        {"train", cmd_train, "Rebuild the weights of a learned policy"},
        {"chaos", command_chaos, "Check the guarantees under random faults"},
        {"audit", cmd_audit, "Check the audit against what holders could really get"},
        {"load", cmd_load, "Drive a real gateway and scheduler with many hosts and requests"},
        {"energy", cmd_energy, "Compare the energy that ways of placing tasks use"},
        {"backtest", cmd_backtest, "Compare six ways of announcing and matching on a trace"},
        {"forecast", cmd_forecast, "Compare forecasters in a rolling backtest on a trace"},
        {"balance", cmd_balance, "Compare placing by forecast with placing on the least allocated host"},
        {"arima", cmd_arima, "Fit one ARIMA model to a series, and time it"},
        {"announce", cmd_announce, "Compare ways of keeping announcements up to date"},
        {"federation", cmd_federation, "Place leases through a hierarchy of many sites"},
        {"scale", cmd_scale, "Compare ways of scaling a service on a series of request rates"},
        {0},
    };
    return args_dispatch(&usage, commands, argc, argv);
}
