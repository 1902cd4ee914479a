/* What a person asks for: restart, run, stop, pause, resume, and the overrides. */
#include "scene.h"

static void given_unwatched(enum fake_mode mode)
{
	given_running(mode);
	process_kill(world, &world->watch);
}

static void stop_job(void)
{
	ask(RK_PLEASE_STOP);
	minutes(1);
	process_kill(world, &world->command);
}

static void a_restart_checks_before_and_after_the_stop(void **state)
{
	for (enum fake_mode mode = 0; mode < FAKE_MODES; mode++) {
		given_unwatched(mode);
		ask(RK_PLEASE_RESTART);
		until_call(RK_CANCEL);
		assert_calls(RK_VERIFY, 1);
		until_call(mode == FAKE_CONTINUOUS ? RK_LIFT : RK_START);
		assert_calls(RK_VERIFY, 2);
		minutes(2);
		assert_recovered(2);
		assert_answer(RK_TAKEN);
		assert_int_equal(journal_alerts(&world->journal), 0);
	}
}

static void a_restart_that_is_not_safe_is_answered_and_leaves_no_trace(void **state)
{
	for (int refused = 0; refused <= 1; refused++) {
		given_running(FAKE_ORDINARY);
		checks_say(refused ? RK_REFUSE : RK_UNKNOWN, "certificate");
		ask(RK_PLEASE_RESTART);
		seconds(5);
		assert_answer(refused ? RK_ANSWER_REFUSED : RK_ANSWER_UNKNOWN);
		assert_string_equal(rk_core_reason(&world->command.core), "Something is amiss.");
		checks_say(RK_PASS, NULL);
		minutes(10);
		assert_recovered(1);
	}
}

static void a_request_is_answered_when_the_platform_cannot_tell(void **state)
{
	for (enum rk_request_kind kind = RK_PLEASE_RESTART; kind <= RK_PLEASE_STOP; kind++) {
		given_unwatched(FAKE_ORDINARY);
		fault(RK_LOOK, FATE_LOST, 1);
		ask(kind);
		minutes(1);
		assert_answer(RK_ANSWER_UNKNOWN);
		assert_recovered(1);
	}
}

static void a_request_that_the_platform_refuses_is_answered_as_failed(void **state)
{
	for (enum rk_command_kind kind = RK_CANCEL; kind <= RK_LIFT; kind++) {
		given_unwatched(kind >= RK_SUSPEND ? FAKE_CONTINUOUS : FAKE_ORDINARY);
		fault(kind, FATE_REFUSED, ALWAYS);
		ask(RK_PLEASE_RESTART);
		minutes(1);
		assert_answer(RK_ANSWER_FAILED);
		assert_alert("outage", !platform_live(&world->platform));
	}
	given_unwatched(FAKE_ORDINARY);
	fault(RK_CANCEL, FATE_REFUSED, ALWAYS);
	stop_job();
	assert_answer(RK_ANSWER_FAILED);
}

static void a_restart_restarts_a_run_that_the_journal_has_not_heard_of(void **state)
{
	given_unwatched(FAKE_ORDINARY);
	end_run(RK_FAILED);
	person_starts();
	minutes(2);
	ask(RK_PLEASE_RESTART);
	minutes(1);
	assert_recovered(3);
}

static void a_restart_that_was_killed_is_finished_by_the_next_unless_that_is_much_later(void **state)
{
	for (int later = 0; later <= 1; later++) {
		given_unwatched(FAKE_KEYLESS);
		ask(RK_PLEASE_RESTART);
		until_call(RK_START);
		process_kill(world, &world->command);
		minutes(later ? 600 : 1);
		ask(RK_PLEASE_RESTART);
		minutes(1);
		assert_recovered(2 + later);
	}
}

static void two_people_who_ask_at_once_get_one_restart(void **state)
{
	for (enum fake_mode mode = 0; mode < FAKE_MODES; mode++)
		for (int gap = 0; gap < 8; gap++) {
			given_running(mode);
			ask(RK_PLEASE_RESTART);
			seconds(gap);
			process_begin(world, &world->other_command, world->command.request);
			minutes(5);
			assert_recovered(2);
		}
}

static void a_persons_cancel_during_the_checks_wins_over_a_restart(void **state)
{
	given_unwatched(FAKE_ORDINARY);
	ask(RK_PLEASE_RESTART);
	until_call(RK_VERIFY);
	end_run(RK_CANCELLED);
	minutes(1);
	assert_answer(RK_ANSWER_REFUSED);
	assert_state("down");
}

static void run_adopts_a_live_run_and_does_not_undo_a_later_stop(void **state)
{
	given_unwatched(FAKE_KEYLESS);
	process_begin(world, &world->other_command, (struct rk_person_request){ .kind = RK_PLEASE_RUN });
	minutes(1);
	assert_recovered(1);
	stop_job();
	minutes(10);
	assert_state("paused");
	assert_calls(RK_START, 0);
}

static void a_stop_wins_over_an_earlier_restart_that_still_waits(void **state)
{
	given_unwatched(FAKE_ORDINARY);
	fault(RK_CANCEL, FATE_THROTTLED, 1);
	process_begin(world, &world->other_command, (struct rk_person_request){ .kind = RK_PLEASE_RESTART });
	seconds(1);
	stop_job();
	minutes(10);
	assert_int_equal(world->other_command.core.answer, RK_ANSWER_REFUSED);
	assert_int_equal(platform_live(&world->platform), 0);
}

static void a_stop_waits_out_a_restart_in_flight(void **state)
{
	for (int gap = 1; gap < 12; gap++) {
		given_running(FAKE_ORDINARY);
		world->latency = 700;
		make_due(RK_RENEWAL);
		until_call(RK_CANCEL);
		seconds(gap);
		stop_job();
		assert_state("paused");
		assert_int_equal(platform_live(&world->platform), 0);
	}
}

static void a_request_makes_one_restart_however_wrong_our_clock(void **state)
{
	for (int hours = -1; hours <= 1; hours += 2) {
		given_running(FAKE_ORDINARY);
		ask(RK_PLEASE_RESTART);
		until_call(RK_CANCEL);
		world->wall_error = RK_HOURS(hours);
		minutes(10);
		assert_int_equal(world->platform.run_count, 2);
	}
}

static void a_stop_needs_no_checks_and_keeps_the_job_down_quietly_until_resume_or_restart(void **state)
{
	for (enum fake_mode mode = 0; mode < FAKE_MODES; mode++)
		for (int resumes = 0; resumes <= 1; resumes++) {
			given_running(mode);
			stop_job();
			minutes(120);
			assert_state("paused");
			assert_events("stopped", 1);
			assert_int_equal(platform_live(&world->platform) + world->calls[RK_VERIFY], 0);
			if (resumes)
				resume_job(false);
			else
				ask(RK_PLEASE_RESTART);
			minutes(2);
			assert_recovered(2);
			assert_int_equal(journal_alerts(&world->journal), 0);
		}
}

static void a_stop_waits_for_an_unanswered_start_and_ends_its_run(void **state)
{
	given_running(FAKE_KEYLESS);
	fault(RK_START, FATE_LATE, 1);
	end_run(RK_FAILED);
	until_call(RK_START);
	process_kill(world, &world->watch);
	ask(RK_PLEASE_STOP);
	minutes(1);
	assert_events("stopped", 0);
	minutes(2);
	assert_events("stopped", 1);
	assert_int_equal(world->platform.runs[1].run.outcome, RK_CANCELLED);
}

static void a_pause_keeps_hands_off_and_is_quiet(void **state)
{
	given_running(FAKE_ORDINARY);
	pause_job(RK_FOREVER);
	end_run(RK_FAILED);
	ask(RK_PLEASE_RESTART);
	minutes(120);
	assert_answer(RK_ANSWER_REFUSED);
	assert_non_null(strstr(rk_core_reason(&world->command.core), "deploying"));
	assert_int_equal(changes() + journal_alerts(&world->journal), 0);
	assert_true(resume_job(false));
	minutes(1);
	assert_recovered(2);
	assert_events("reminder", 0);
	assert_false(resume_job(false));
}

static void a_pause_keeps_hands_off_a_continuous_job_too(void **state)
{
	given_running(FAKE_CONTINUOUS);
	pause_job(RK_FOREVER);
	checks_say(RK_REFUSE, "checkpoint");
	end_run(RK_FAILED);
	minutes(5);
	assert_int_equal(changes(), 0);
}

static void a_timed_pause_runs_out(void **state)
{
	given_running(FAKE_ORDINARY);
	pause_job(world->now + RK_MINUTES(30));
	end_run(RK_FAILED);
	minutes(29);
	assert_state("paused");
	minutes(2);
	assert_recovered(2);
	assert_events("reminder", 0);
}

static void a_hold_does_not_outlive_its_cause_under_a_pause(void **state)
{
	given_running(FAKE_ORDINARY);
	checks_say(RK_REFUSE, "certificate");
	make_due(RK_RENEWAL);
	minutes(1);
	pause_job(RK_FOREVER);
	world->due = RK_NO_TRIGGER;
	resume_job(false);
	minutes(30);
	assert_recovered(1);
}

static void resume_lifts_the_pause_first_and_then_the_hold_but_never_a_check(void **state)
{
	given_running(FAKE_ORDINARY);
	world->policy = RK_HOLD;
	end_run(RK_FAILED);
	minutes(1);
	pause_job(RK_FOREVER);
	resume_job(false);
	minutes(1);
	assert_held("person");
	checks_say(RK_REFUSE, "checkpoint");
	resume_job(false);
	minutes(1);
	assert_held("refused");
	checks_say(RK_PASS, NULL);
	minutes(1);
	assert_recovered(2);
}

static void an_override_is_on_the_record_and_covers_one_restart(void **state)
{
	given_running(FAKE_ORDINARY);
	checks_say(RK_REFUSE, "certificate");
	process_begin(world, &world->command,
		      (struct rk_person_request){ RK_PLEASE_RESTART, .skip = "certificates,cert" });
	minutes(1);
	assert_answer(RK_ANSWER_REFUSED);
	process_begin(world, &world->command, (struct rk_person_request){ RK_PLEASE_RESTART, .skip = "x,certificate" });
	minutes(1);
	assert_recovered(2);
	assert_says("requested", "overriding: x,certificate");
	end_run(RK_FAILED);
	minutes(1);
	assert_held("refused");
}

static void a_run_that_the_platform_has_lost_is_dead_only_on_a_persons_word(void **state)
{
	given_unwatched(FAKE_ORDINARY);
	end_run(RK_FAILED);
	world->platform.forgets_runs = true;
	ask(RK_PLEASE_RESTART);
	minutes(1);
	assert_answer(RK_ANSWER_UNKNOWN);
	process_begin(world, &world->command, (struct rk_person_request){ RK_PLEASE_RESTART, .skip = "run" });
	until_call(RK_START);
	world->platform.forgets_runs = false;
	minutes(1);
	assert_events("override", 1);
	assert_recovered(2);
}

static void first_run_lasts_until_the_first_batch_or_a_refusal(void **state)
{
	struct rk_person_request request = { RK_PLEASE_RESTART, .first_run = true };

	given_nothing(FAKE_ORDINARY);
	fault(RK_VERIFY, FATE_LOST, 1);
	process_begin(world, &world->command, request);
	seconds(5);
	assert_false(record()->first_run);
	process_begin(world, &world->command, request);
	seconds(5);
	assert_true(record()->first_run);
	minutes(1);
	assert_false(record()->first_run);
}

static void run_takes_charge_of_a_stopped_job_that_someone_has_started(void **state)
{
	given_running(FAKE_ORDINARY);
	stop_job();
	person_starts();
	ask(RK_PLEASE_RUN);
	minutes(1);
	assert_recovered(2);
}

static void the_refusal_of_someone_elses_request_does_not_end_run(void **state)
{
	given_unwatched(FAKE_ORDINARY);
	process_begin(world, &world->other_command, (struct rk_person_request){ .kind = RK_PLEASE_RUN });
	seconds(5);
	fault(RK_CANCEL, FATE_THROTTLED, 1);
	ask(RK_PLEASE_RESTART);
	seconds(1);
	process_kill(world, &world->command);
	checks_say(RK_REFUSE, "certificate");
	minutes(1);
	assert_events("declined", 1);
	assert_int_equal(world->other_command.core.answer, RK_TAKEN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(a_restart_checks_before_and_after_the_stop),
		SCENE(a_restart_that_is_not_safe_is_answered_and_leaves_no_trace),
		SCENE(a_request_is_answered_when_the_platform_cannot_tell),
		SCENE(a_request_that_the_platform_refuses_is_answered_as_failed),
		SCENE(a_restart_restarts_a_run_that_the_journal_has_not_heard_of),
		SCENE(a_restart_that_was_killed_is_finished_by_the_next_unless_that_is_much_later),
		SCENE(two_people_who_ask_at_once_get_one_restart),
		SCENE(a_persons_cancel_during_the_checks_wins_over_a_restart),
		SCENE(run_adopts_a_live_run_and_does_not_undo_a_later_stop),
		SCENE(a_stop_wins_over_an_earlier_restart_that_still_waits),
		SCENE(a_stop_waits_out_a_restart_in_flight),
		SCENE(a_request_makes_one_restart_however_wrong_our_clock),
		SCENE(a_stop_needs_no_checks_and_keeps_the_job_down_quietly_until_resume_or_restart),
		SCENE(a_stop_waits_for_an_unanswered_start_and_ends_its_run),
		SCENE(a_pause_keeps_hands_off_and_is_quiet),
		SCENE(a_pause_keeps_hands_off_a_continuous_job_too),
		SCENE(a_timed_pause_runs_out),
		SCENE(a_hold_does_not_outlive_its_cause_under_a_pause),
		SCENE(resume_lifts_the_pause_first_and_then_the_hold_but_never_a_check),
		SCENE(an_override_is_on_the_record_and_covers_one_restart),
		SCENE(a_run_that_the_platform_has_lost_is_dead_only_on_a_persons_word),
		SCENE(first_run_lasts_until_the_first_batch_or_a_refusal),
		SCENE(run_takes_charge_of_a_stopped_job_that_someone_has_started),
		SCENE(the_refusal_of_someone_elses_request_does_not_end_run),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
