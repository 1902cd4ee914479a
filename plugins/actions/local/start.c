/* Fork, put the child's identity on disk, and only then let it become the command. */
#include "local.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_GATE 3

/* In the child of a threaded process: only async-signal-safe calls. */
static _Noreturn void become_command(const struct command *command, int log, int gate)
{
	sigset_t none;
	char go;

	if (setsid() < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0 ||
	    dup2(gate, CHILD_GATE) < 0 || fcntl(CHILD_GATE, F_SETFD, FD_CLOEXEC) < 0)
		_exit(127);
	closefrom(CHILD_GATE + 1);
	if (read(CHILD_GATE, &go, 1) != 1)
		_exit(127);

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	close(STDIN_FILENO);
	if (open("/dev/null", O_RDONLY) == STDIN_FILENO && chdir(command->directory) == 0)
		execve(command->program, (char *const *)command->arguments, (char *const *)command->environment);
	int error = errno;
	send(CHILD_GATE, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(127);
}

/* The child waits at the gate, and exits if our side of it closes first. */
static pid_t fork_at_gate(struct rk_task *task, const struct command *command, int log, int *gate)
{
	sigset_t all, before;
	int sides[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sides) < 0)
		return rk_fail(task, errno, "cannot start a process: %s", strerror(errno));
	/* Our handlers must not run in the child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t child = fork();
	if (child == 0)
		become_command(command, log, sides[1]);
	if (child < 0)
		child = rk_fail(task, errno, "cannot start a process: %s", strerror(errno));
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	close(sides[1]);
	if (child < 0)
		close(sides[0]);
	*gate = sides[0];
	return child;
}

/* A successful exec closes the gate in silence. */
static int open_gate(struct rk_task *task, int gate, const struct command *command)
{
	int error = 0;

	send(gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(recv(gate, &error, sizeof(error), MSG_WAITALL)) != sizeof(error))
		return 0;
	return rk_fail(task, error, "%s cannot be run: %s.%s", command->program, strerror(error),
		       error == ENOENT || error == ENOEXEC
			       ? " If it is a script, check its #! line, and that its lines do not end in CRLF."
			       : "");
}

static enum rk_delivery record_and_release(struct rk_task *task, const struct launch *launch, int gate,
					   const struct command *command)
{
	struct launch previous = launch_recall(task);
	enum rk_delivery delivery = RK_DEFERRED;

	launch_remember(task, launch);
	rk_publish(task, "run.log", launch->log);
	if (rk_remember_now(task) == 0)
		delivery = open_gate(task, gate, command) == 0 ? RK_ACCEPTED : RK_REJECTED;
	/* What never ran is not the last run. But with the lock lost, the memory may be another's to write. */
	if (delivery == RK_REJECTED)
		launch_remember(task, &previous);
	return delivery;
}

enum rk_delivery local_start(struct rk_task *task, const void *settings, const struct rk_intent *intent,
			     struct rk_run *run)
{
	struct launch launch = {
		.key = intent->key, .run_id = run->id, .log = log_path(task, settings), .at = rk_now()
	};
	struct command command;
	int gate = -1;

	if (command_prepare(task, settings, &command) < 0)
		return RK_REJECTED;
	int log = log_open(task, &launch);
	if (log < 0)
		return log == -EWOULDBLOCK ? RK_DEFERRED : RK_REJECTED;
	pid_t child = fork_at_gate(task, &command, log, &gate);
	close(log);
	if (child < 0)
		return RK_DEFERRED;

	enum rk_delivery delivery =
		run_id_of(task, child, run->id) < 0 ? RK_DEFERRED : record_and_release(task, &launch, gate, &command);
	close(gate);
	if (delivery != RK_ACCEPTED) {
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
		return delivery;
	}
	child_add(task, run->id);
	run->phase = RK_RUNNING;
	run->started_at = launch.at;
	return RK_ACCEPTED;
}
