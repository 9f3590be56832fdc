/* From the numbers that a tracee uses to the processes that they stand for. */
#pragma once

#include "probes/ptrace/tracer.h"

/* 0 if that can't be read. */
ino_t pid_namespace_of(pid_t pid);

/* Its number in its own namespace. */
pid_t inner_tid_of(pid_t tid);

/* Our number for the thread or process that `viewer` calls `number`; 0 if it can't be found. */
pid_t pid_resolve(const struct process *viewer, pid_t number);

/* The number that a signal from `sender` carries when it reaches `receiver`. */
pid_t pid_as_seen(const struct process *sender, const struct process *receiver);

/* Borrowed, and at most a second old. */
const struct identity *process_identity(struct process *process);

void process_identity_refresh(struct process *process);

/* Keeps its identity for the signals that it sent, or that its end sends. */
void process_remember(const struct process *process);

/* Notes which processes have no signal pending: what they take later was sent later. */
void quiet_processes_note(struct tracer *tracer);

/* The same for a process that is forking, so that the child can be named as a sender. */
void quiet_parent_note(struct process *parent);

/* Whether no signal is waiting for any of its threads. */
bool process_is_quiet(const struct proc_status *status);

/*
 * Who sent a signal that the kernel stamped with `number` and `uid`: a new reference, or NULL if
 * the sender is outside the receiver's pid namespace. A signal that was `deferred` may be older
 * than the process that has the number now.
 */
const struct identity *sender_identify(struct process *receiver, pid_t number, uid_t uid,
				       bool deferred);
