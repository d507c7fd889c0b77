//! `--interactive` and `--tui`, in a pipe and in tmux.

use serde_json::json;

use crate::support::*;

#[test]
fn piped_lines_are_answered_in_turn_and_commands_obeyed() {
    let mock = Mock::start(|call| {
        Reply::text(format!("{} heard {} messages", call.body["model"], call.messages().len()))
    });
    let lines = "one\ntwo\n/compact\n/model openai:other\n/cost\n/etc/hosts\n/quit\nnever\n";
    let ran = asking(&mock, &mock)
        .ask("--interactive", lines)
        .exits(0)
        .says("replaced by notes")
        .says("on 3 calls");
    assert_eq!(
        ran.stdout,
        "\"m\" heard 2 messages\n\"m\" heard 4 messages\n\"other\" heard 6 messages\n"
    );
}

/// A shell in a tmux server of its own.
struct Terminal(Project);

impl Terminal {
    fn start(mock: &Mock, flag: &str) -> Option<Self> {
        has_program("tmux").then_some(())?;
        let terminal = Self(asking(mock, mock).with_env("LANG", "C.UTF-8"));
        terminal.0.write("notes.txt", "colour: red\n");
        let answer = format!(
            "{} answer --model openai:m --no-web {flag}",
            env!("CARGO_BIN_EXE_metaharness")
        );
        terminal.0.write(
            "go.sh",
            format!("stty -g > before; {answer}; echo status $?; stty -g > after; sleep 100"),
        );
        terminal.tmux("-f /dev/null new-session -d -x 72 -y 22 'sh go.sh'");
        Some(terminal)
    }

    fn tmux(&self, line: &str) -> String {
        self.0.pipe("tmux", &format!("-u -S tmux.socket {line}"), "").exits(0).stdout
    }

    fn await_screen(&self, parts: &[&str]) -> String {
        let mut screen = String::new();
        wait_until(&format!("the screen shows {parts:?}"), || {
            screen = self.tmux("capture-pane -p");
            parts.iter().all(|part| screen.contains(part))
        });
        screen
    }

    fn quit(&self) {
        self.tmux("send-keys /quit Enter");
        self.await_screen(&["status 0"]);
        wait_until("the modes are written", || {
            std::fs::read(self.0.path("after")).is_ok_and(|it| !it.is_empty())
        });
        assert_eq!(self.0.read("after"), self.0.read("before"));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.pipe("tmux", "-S tmux.socket kill-server", "");
    }
}

/// It edits a file once the gate opens, then answers. Asked to wait, it never does.
fn editor(gate: &Gate) -> Mock {
    let (gate, never) = (gate.clone(), Gate::default());
    Mock::start(move |call| match call.count("assistant") {
        0 => {
            gate.pass();
            Reply::tools([(
                "edit",
                json!({"path": "notes.txt", "old": "colour: red", "new": "colour: 青"}),
            )])
        }
        _ if call.last() == "wait" => {
            never.pass();
            Reply::text("Too late.")
        }
        _ => Reply::text(format!(
            "# Done\n\n- The colour is **青い色** now, which is the word for blue\n- You said `{}`",
            call.last()
        )),
    })
}

#[test]
fn the_tui_is_typed_in_steered_resized_interrupted_and_left() {
    let gate = Gate::default();
    let mock = editor(&gate);
    let Some(terminal) = Terminal::start(&mock, "--tui") else { return };
    terminal.await_screen(&["Enter sends"]);
    terminal.tmux("send-keys 'Make it 青' M-Enter please Enter");
    gate.await_arrival();
    terminal.tmux("send-keys 'be brief' Enter");
    insta::assert_snapshot!("steering", terminal.await_screen(&["waiting: be brief", "working"]));
    gate.open();
    insta::assert_snapshot!(
        "answered",
        terminal.await_screen(&["You said be brief", "Enter sends"])
    );
    terminal.tmux("resize-window -x 30 -y 12");
    insta::assert_snapshot!(
        "narrow",
        terminal.await_screen(&["now,\n", "be brief\n───", "openai:m"])
    );
    terminal.tmux("send-keys PageUp");
    terminal.await_screen(&["> Make it 青", "more below"]);
    terminal.tmux("send-keys wait Enter");
    terminal.await_screen(&["working"]);
    terminal.tmux("send-keys Escape");
    terminal.await_screen(&["Interrupted."]);
    terminal.quit();
    assert_eq!(terminal.tmux("display-message -p #{alternate_on}#{cursor_flag}"), "01\n");
}

#[test]
fn the_line_editor_steers_interrupts_and_recalls() {
    let gate = Gate::default();
    let mock = editor(&gate);
    let Some(terminal) = Terminal::start(&mock, "--interactive") else { return };
    terminal.await_screen(&[">"]);
    terminal.tmux("send-keys first Enter");
    gate.await_arrival();
    terminal.tmux("send-keys 'be brief' Enter");
    terminal.await_screen(&["> be brief\n>"]);
    gate.open();
    terminal.await_screen(&["edit notes.txt", "You said `be brief`"]);
    terminal.tmux("send-keys wait Enter");
    wait_until("it is asked", || mock.count() == 3);
    terminal.tmux("send-keys Escape");
    terminal.await_screen(&["Interrupted."]);
    terminal.tmux("send-keys Up Up Up Enter");
    terminal.await_screen(&["You said `first`"]);
    terminal.quit();
}
