/* import.h: `cnagent import`, which fills a host's history from a recording. */
#pragma once

int command_import(int argc, char **argv);
