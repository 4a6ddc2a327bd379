/*
 * The processes that run one command together. `thalweg` is a team of one (team/alone.c), and in
 * `thalweg-mpi` they are the ranks of the job (team/mpi.c). The first leads: it alone prints, and
 * writes files.
 */
#ifndef CLI_TEAM_H
#define CLI_TEAM_H

#include "arguments.h"

void join_team(int *argc, char ***argv);
bool leads_team(void);
int team_size(void);

/* Gives the options the way to the other members, and this member's share of its machine. */
exit_code equip_for_team(const invocation *call);

/* To be called before each collective call. Fails, with the complaint, if a member has left. */
tw_status meet_team(tw_error *err);

/* Ends a stage of the work, such as "reading". The notes say what each one cost. */
void end_team_stage(const char *name);

/* Returns the outcome of the first member that failed, whose complaint has then been shown. */
exit_code leave_team(exit_code own);

#endif
