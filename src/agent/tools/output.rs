//! A tool's output, which stops at a number of lines or bytes and says so.

const MAX_LINES: usize = 2_000;

pub struct ToolOutput {
    text: String,
    lines: usize,
    room: usize,
    is_full: bool,
}

impl ToolOutput {
    pub fn new(room: usize) -> Self {
        Self { text: String::new(), lines: 0, room, is_full: false }
    }

    /// Says whether the line fitted.
    pub fn add(&mut self, line: &str) -> bool {
        self.is_full |= self.lines == MAX_LINES || self.text.len() + line.len() > self.room;
        if !self.is_full {
            self.text.extend([line, "\n"]);
            self.lines += 1;
        }
        !self.is_full
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn lines(&self) -> usize {
        self.lines
    }

    pub fn finish(self, if_empty: &str, if_full: &str) -> String {
        match (self.is_full, self.lines) {
            (true, _) => format!("{}[Output stopped here. {if_full}]", self.text),
            (false, 0) => if_empty.to_owned(),
            (false, _) => self.text,
        }
    }
}
