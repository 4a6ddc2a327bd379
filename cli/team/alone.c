/* A team of one. */
#include "../team.h"

void join_team(int *argc, char ***argv)
{
}

bool leads_team(void)
{
    return true;
}

int team_size(void)
{
    return 1;
}

exit_code equip_for_team(const invocation *call)
{
    return EXIT_DONE;
}

tw_status meet_team(tw_error *err)
{
    return TW_OK;
}

void end_team_stage(const char *name)
{
}

exit_code leave_team(exit_code own)
{
    return own;
}
