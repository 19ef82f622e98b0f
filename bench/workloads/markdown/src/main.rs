//! Turns a Markdown file into HTML, a number of times, and prints the length of it all.
use pulldown_cmark::{html, Options, Parser};

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, file, rounds] = &arguments[..] else {
        eprintln!("usage: markdown FILE ROUNDS");
        std::process::exit(2);
    };
    let text = std::fs::read_to_string(file).expect("FILE must be readable UTF-8");
    let mut length = 0;
    for _ in 0..rounds.parse().expect("ROUNDS must be a number") {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&text, Options::all()));
        length += page.len();
    }
    println!("{length}");
}
