//! Headless Chromium, driven over its DevTools pipe: JSON messages that end in a zero byte.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{DEADLINE, has_program, wait_until};

/// It reads the pipe on descriptor 3 and writes on 4. No name resolves, so a
/// request is seen and never sent. Its own sandbox does not start as root.
const START: &str = r#"exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe \
    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
    --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    session: Option<Value>,
    sent: u64,
    _profile: TempDir,
}

impl Browser {
    /// `None`, having said so, where there is no Chromium.
    pub fn start() -> Option<Self> {
        has_program("chromium").then_some(())?;
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", START]).arg(profile.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, messages) = mpsc::channel();
        let frames = BufReader::new(child.stdout.take().unwrap()).split(0).map_while(Result::ok);
        std::thread::spawn(move || {
            frames.map(|it| serde_json::from_slice(&it).unwrap()).try_for_each(|it| sender.send(it))
        });
        let mut browser =
            Self { child, messages, events: Vec::new(), session: None, sent: 0, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    /// Opens a report in a window of this width, and waits for its charts.
    pub fn open(&mut self, page: &Path, width: u32) {
        let window =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", window);
        self.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        self.wait_for(
            "location.protocol == 'file:' && document.readyState == 'complete' \
             && !document.querySelector('.chart:empty')",
        );
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        write!(self.child.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        loop {
            let mut message = self.messages.recv_timeout(DEADLINE).unwrap();
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        let mut reply =
            self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(
            reply["exceptionDetails"].is_null(),
            "{script}: {reply:#}\n{:?}",
            self.complaints()
        );
        reply["result"]["value"].take()
    }

    pub fn wait_for(&mut self, condition: &str) {
        wait_until(condition, || {
            assert_eq!(self.complaints(), [""; 0]);
            self.evaluate(&format!("Boolean({condition})")) == true
        });
    }

    /// What a reader sees in the first element that fits.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.evaluate(&format!("{}.innerText", find(selector)));
        text.as_str().unwrap().to_owned()
    }

    pub fn count(&mut self, selector: &str) -> u64 {
        let all = format!("document.querySelectorAll({}).length", json!(selector));
        self.evaluate(&all).as_u64().unwrap()
    }

    /// With the mouse, so that a covered element is not hit.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let found = find(selector);
        self.evaluate(&format!("{found}.scrollIntoView({{block: 'center'}})"));
        let area = self.evaluate(&format!("{found}.getBoundingClientRect().toJSON()"));
        let middle = |start: &str, size: &str| {
            area[start].as_f64().unwrap() + area[size].as_f64().unwrap() / 2.0
        };
        let (x, y) = (middle("x", "width"), middle("y", "height"));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn focus(&mut self, selector: &str) {
        self.evaluate(&format!("{}.focus()", find(selector)));
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "ArrowRight" => (39, ""),
            "ArrowDown" => (40, ""),
            other => panic!("no code for the key {other}"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Errors, console messages, alerts, and requests for anything but a report itself.
    pub fn complaints(&self) -> Vec<String> {
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                !(url.starts_with("file://") && url.ends_with(".html") || url == "data:,")
            }
            "Runtime.exceptionThrown"
            | "Runtime.consoleAPICalled"
            | "Log.entryAdded"
            | "Page.javascriptDialogOpening" => true,
            _ => false,
        };
        self.events.iter().filter(is_complaint).map(Value::to_string).collect()
    }
}

fn find(selector: &str) -> String {
    format!("document.querySelector({})", json!(selector))
}

impl Drop for Browser {
    /// It exits when its pipe closes, and takes its own processes with it.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
