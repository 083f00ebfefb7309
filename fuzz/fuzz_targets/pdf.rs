//! The text of a PDF. An input is a whole file, or its objects with the catalogue first.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tollscope_evidence::Response;
use tollscope_fuzz::parts;
use tollscope_readiness::plan::Page;

fuzz_target!(init: abort_only_in_our_code(), |data: &[u8]| {
    let file = if data.starts_with(b"%PDF-") { data.to_vec() } else { assemble(data) };
    let response = Response::from_parts(200, [("Content-Type", "application/pdf")], &file).unwrap();
    // The budgets are thread-local, and a stored audit must be judged as the live one was.
    assert_eq!(format!("{:?}", Page::of(&response)), format!("{:?}", Page::of(&response)));
});

/// The reader catches lopdf's panics, which libFuzzer's hook would turn into crashes first.
fn abort_only_in_our_code() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("lopdf-")) {
            abort(panic);
        }
    }));
}

/// Writes the offsets and stream lengths, which no mutation would keep right.
fn assemble(objects: &[u8]) -> Vec<u8> {
    let (mut file, mut offsets, mut count) = (b"%PDF-1.5\n".to_vec(), String::new(), 1);
    for object in parts(objects) {
        offsets += &format!("{:010} 00000 n \n", file.len());
        file.extend(format!("{count} 0 obj\n").bytes());
        match memchr::memmem::find(object, b">>stream\n") {
            Some(at) => {
                let content = &object[at + b">>stream\n".len()..];
                let length = format!(" /Length {}>>stream\n", content.len());
                file.extend([&object[..at], length.as_bytes(), content, b"\nendstream"].concat());
            }
            None => file.extend(object),
        }
        file.extend(b"\nendobj\n");
        count += 1;
    }
    let table = format!("xref\n0 {count}\n0000000000 65535 f \n{offsets}");
    let trailer =
        format!("trailer\n<</Size {count}/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len());
    [file, table.into_bytes(), trailer.into_bytes()].concat()
}
