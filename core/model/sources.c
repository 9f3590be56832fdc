/* Timers and descriptors: what keeps signalling by itself once it is armed. */
#include "core/model/internal.h"

static void source_clear(void *data)
{
	struct source *source = data;

	step_clear(&source->armed);
	step_clear(&source->latest);
}

GArray *source_list_new(void)
{
	GArray *sources = g_array_new(false, true, sizeof(struct source));

	g_array_set_clear_func(sources, source_clear);
	return sources;
}

static struct source *source_at(const struct process *process, unsigned index)
{
	return &g_array_index(process->sources, struct source, index);
}

static bool same_source(const struct event *a, const struct event *b)
{
	if (a->type != b->type)
		return false;
	if (a->type == EVENT_TIMER)
		return a->timer.kind == b->timer.kind &&
		       (a->timer.kind != TIMER_POSIX || a->timer.id == b->timer.id);
	if (a->descriptor.object && b->descriptor.object &&
	    strcmp(a->descriptor.object, b->descriptor.object) != 0)
		return false;
	if (a->descriptor.file && b->descriptor.file)
		return a->descriptor.file == b->descriptor.file;
	return a->descriptor.fd == b->descriptor.fd;
}

static int source_find(const struct process *process, const struct event *event)
{
	for (int i = (int)process->sources->len - 1; i >= 0; i--)
		if (same_source(source_at(process, i)->latest.event, event))
			return i;
	return -1;
}

/* Moves the entry at `index`, or with -1 a new one, to the newest place. */
static struct source *source_renew(struct process *process, int index)
{
	struct source source = { 0 };

	if (index >= 0) {
		source = *source_at(process, index);
		*source_at(process, index) = (struct source){ 0 };
		g_array_remove_index(process->sources, index);
	} else if (process->sources->len == SOURCES_MAX) {
		g_array_remove_index(process->sources, 0);
	}
	g_array_append_val(process->sources, source);
	return source_at(process, process->sources->len - 1);
}

void sources_add_timer(struct process *process, const struct event *event,
		       const struct identity *actor)
{
	static const int itimer_signals[] = { SIGALRM, SIGVTALRM, SIGPROF };
	int index = source_find(process, event);
	struct event whole = *event;

	if (index >= 0 && (event->via == VIA_TIMER_DELETE || event->via == VIA_TIMER_CREATE)) {
		g_array_remove_index(process->sources, index);
		index = -1;
	}
	if (event->via == VIA_TIMER_DELETE ||
	    (index < 0 && event->timer.kind != TIMER_POSIX && !event->timer.armed))
		return;

	struct source *source = source_renew(process, index);
	const struct event *old = source->latest.event;

	if (event->timer.kind < TIMER_POSIX) {
		whole.timer.signo = itimer_signals[event->timer.kind];
	} else if (old && event->via == VIA_TIMER_SETTIME && !event->holder) {
		whole.timer.signo = old->timer.signo;
		whole.timer.clock = old->timer.clock;
		whole.timer.target_tid = old->timer.target_tid;
	}

	bool arms = whole.timer.armed &&
		    (!event->snapshot || !source->armed.event || (old && !old->timer.armed));

	step_set(&source->latest, &whole, actor);
	if (arms)
		step_share(&source->armed, &source->latest);
}

static bool descriptor_signals(const struct descriptor_event *descriptor)
{
	return descriptor->async && (descriptor->owner || !(descriptor->known & DESCRIPTOR_OWNER));
}

static void descriptor_complete(struct descriptor_event *new, const struct descriptor_event *old)
{
	if (!(new->known & DESCRIPTOR_ASYNC))
		new->async = old->async;
	if (!(new->known & DESCRIPTOR_OWNER)) {
		new->owner = old->owner;
		new->owner_scope = old->owner_scope;
	}
	if (!(new->known & DESCRIPTOR_SIGNO))
		new->signo = old->signo;
	new->known |= old->known;
}

const struct source *sources_add_descriptor(struct process *process, const struct event *event,
					    const struct identity *actor)
{
	int index = source_find(process, event);
	struct event whole = *event;
	struct descriptor_event *new = &whole.descriptor;

	if (index < 0 && !event->holder && !new->async && !new->owner && !new->signo)
		return NULL;

	struct source *source = source_renew(process, index);
	const struct event *old = source->latest.event;

	if (old)
		descriptor_complete(new, &old->descriptor);

	/* F_SETFL restates O_ASYNC whenever any flag changes, which arms nothing. */
	bool arms = descriptor_signals(new) &&
		    (!old || !descriptor_signals(&old->descriptor) ||
		     (!event->snapshot && (new->changed & (DESCRIPTOR_OWNER | DESCRIPTOR_SIGNO))));

	step_set(&source->latest, &whole, actor);
	if (arms)
		step_share(&source->armed, &source->latest);
	return source;
}

void sources_adopt(struct process *process, const struct source *descriptor)
{
	struct source *own = source_renew(process, source_find(process, descriptor->latest.event));

	step_share(&own->armed, &descriptor->armed);
	step_share(&own->latest, &descriptor->latest);
}

void sources_fork(struct process *child, const struct process *parent)
{
	for (unsigned i = 0; i < parent->sources->len; i++)
		if (source_at(parent, i)->latest.event->type == EVENT_DESCRIPTOR)
			sources_adopt(child, source_at(parent, i));
}

/* Close-on-exec descriptors stay: their files signal for as long as anything holds them. */
void sources_exec(struct process *process)
{
	for (int i = (int)process->sources->len - 1; i >= 0; i--) {
		const struct event *latest = source_at(process, i)->latest.event;

		if (latest->type == EVENT_TIMER && latest->timer.kind == TIMER_POSIX)
			g_array_remove_index(process->sources, i);
	}
}

int source_signo(const struct source *source)
{
	const struct event *latest = source->latest.event;
	int signo = latest->type == EVENT_TIMER ? latest->timer.signo
						: latest->descriptor.signo ?: SIGIO;

	return signal_is_valid(signo) ? signo : 0;
}

bool source_is_perf(const struct source *source)
{
	const struct event *latest = source->latest.event;

	return latest->type == EVENT_DESCRIPTOR && latest->descriptor.object &&
	       strstr(latest->descriptor.object, "perf_event");
}

bool source_samples_cpu(const struct source *source)
{
	const struct timer_event *timer = &source->latest.event->timer;

	if (source->latest.event->type != EVENT_TIMER)
		return source_is_perf(source);
	if (timer->kind != TIMER_POSIX)
		return timer->kind != TIMER_REAL;
	return timer->clock < 0 || timer->clock == CLOCK_PROCESS_CPUTIME_ID ||
	       timer->clock == CLOCK_THREAD_CPUTIME_ID;
}

static bool timer_is_live(const struct event *event, const struct process *process, uint64_t time)
{
	const struct timer_event *timer = &event->timer;

	if (!timer->armed || timer->interval_ns)
		return timer->armed;
	if (timer->kind == TIMER_REAL)
		return time < event->time || time - event->time < timer->value_ns;

	const struct traffic *traffic = process->traffic[timer->signo];

	return !traffic || !event_precedes(event, held(&traffic->handled.delivery));
}

bool source_is_live(const struct source *source, const struct process *process, uint64_t time)
{
	const struct event *latest = source->latest.event;

	if (!source_signo(source))
		return false;
	if (latest->type == EVENT_TIMER)
		return timer_is_live(latest, process, time);

	const struct descriptor_event *descriptor = &latest->descriptor;
	bool ours = descriptor->owner == process->pid || descriptor->owner_scope == SCOPE_GROUP ||
		    (latest->pid == process->pid &&
		     (!descriptor->owner || descriptor->owner_scope == SCOPE_THREAD));

	return descriptor_signals(descriptor) && ours;
}

bool source_fits(const struct source *source, const struct event *signal)
{
	const struct event *latest = source->latest.event;
	const struct signal_event *sent = &signal->signal;

	if (latest->type == EVENT_TIMER && latest->timer.kind != TIMER_POSIX)
		return signal->via == VIA_ITIMER && source_signo(source) == sent->signo;
	if (latest->type == EVENT_TIMER)
		return signal->via == VIA_POSIX_TIMER &&
		       (sent->timer >= 0 ? sent->timer == latest->timer.id
					 : source_signo(source) == sent->signo);
	if (!source->armed.event || (signal->via != VIA_DESCRIPTOR && signal->via != VIA_PERF_TRAP))
		return false;
	if ((latest->descriptor.known & DESCRIPTOR_SIGNO || latest->descriptor.signo) &&
	    source_signo(source) != sent->signo)
		return false;
	return sent->fd < 0 || sent->fd == latest->descriptor.fd ||
	       sent->fd == source->armed.event->descriptor.fd;
}

const struct source *process_source(const struct process *process, const struct event *signal)
{
	const struct source *fallback = NULL;

	for (int i = (int)process->sources->len - 1; i >= 0; i--) {
		const struct source *source = source_at(process, i);

		if (!source_fits(source, signal))
			continue;
		if (source_is_live(source, process, signal->time))
			return source;
		fallback = fallback ?: source;
	}
	return fallback;
}

const struct source *process_live_source(const struct process *process, int signo, uint64_t time)
{
	for (int i = (int)process->sources->len - 1; i >= 0; i--) {
		const struct source *source = source_at(process, i);

		if (source_signo(source) == signo && source_is_live(source, process, time))
			return source;
	}
	return NULL;
}
