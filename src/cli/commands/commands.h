/* The commands. Each is in the file of its name, or of its group's. Sources have more. */
#pragma once

#include "cli/core/command.h"

extern const struct command command_pikes;
extern const struct command command_record;
extern const struct command command_session;
extern const struct command command_session_start;
extern const struct command command_info;
extern const struct command command_dump;
extern const struct command command_report;
extern const struct command command_view;
extern const struct command command_logman;
extern const struct command command_tracerpt, command_tracefmt;
extern const struct command command_xperf;
extern const struct command command_export;
extern const struct command command_sql;
extern const struct command command_doctor;
extern const struct command command_complete;
extern const struct command command_man_pages;
extern const struct command command_manifest;
extern const struct command command_manifest_check;
extern const struct command command_manifest_compile;
extern const struct command command_manifest_new;
extern const struct command command_manifest_install;
extern const struct command command_manifest_uninstall;
extern const struct command command_manifest_list;
extern const struct command command_log;
extern const struct command command_mc;
extern const struct command command_wevtutil;
