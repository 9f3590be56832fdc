/* Changes of privilege, and what they forbid. */
#include "reports/findings/findings.h"

static const char *say_change(const struct credentials_event *old,
			      const struct credentials_event *new)
{
	if (old->uid != new->uid)
		return phrase("changed its user from %u to %u", old->uid, new->uid);
	if (old->euid != new->euid)
		return phrase("changed its effective user from %u to %u", old->euid, new->euid);
	if (old->gid != new->gid || old->egid != new->egid)
		return phrase("changed its group from %u to %u", old->egid, new->egid);
	if (old->capabilities != new->capabilities)
		return old->capabilities & ~new->capabilities ? "dropped capabilities"
							      : "gained capabilities";
	return old->dumpable && !new->dumpable ? "made itself undumpable" : NULL;
}

void credentials_changed(const struct inspection *inspection, const struct event *event)
{
	const struct event *old = inspection->process->credentials.event;
	const struct credentials_event *new = &event->credentials;
	const char *change = old ? say_change(&old->credentials, new) : NULL;
	bool user =
		change && (old->credentials.uid != new->uid || old->credentials.euid != new->euid);
	struct verdict *finding;

	if (!old && inspection->checkup && !new->dumpable)
		change = "is undumpable, as after a change of user";
	if (!change || !(finding = finding_open(inspection, "credentials-changed", 0,
						user ? "user" : NULL, false)))
		return;
	verdict_say(finding, "It %s.", change);
	if (!new->dumpable)
		verdict_say(finding,
			    "Now only root may profile or trace it, and it leaves no core.");
	if (user)
		verdict_say(finding, "It can no longer signal, or be signalled by, its old user's "
				     "helpers, nor write their files.");

	const struct step step = { event, inspection->process->identity };

	verdict_blame_step(finding, &step);
	verdict_cite(finding, event, say_stack(event->stack), "%s %s", say_name(step.actor),
		     change);
	verdict_advise(finding, "profile it as root, from outside: collect --pid %d.", event->pid);
}

void privilege_withheld(const struct inspection *inspection, const struct event *event)
{
	struct verdict *finding;

	if (!event->exec.privilege_withheld ||
	    !(finding = finding_open(inspection, "credentials-changed", 0, "withheld", true)))
		return;
	verdict_say(finding, "%s is set-user-id, and gained nothing because it was being traced.",
		    say_name(event->exec.identity));
	verdict_cite_step(finding, &(struct step){ event, inspection->process->identity });
	verdict_advise(finding, "watch it as root, with --backend bpf.");
}
