//! The HTML pages, as Chromium shows them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::dump::{dump, suite_of_names};
use crate::{Folder, Run, SAMPLE_SUITE, run};

const PRELUDE: &str = "
    const all = (selector) => [...document.querySelectorAll(selector)];
    const shown = (column) => all('tbody tr').filter((row) => row.offsetHeight).map((row) => row.cells[column].textContent);
    const enter = (input, property, value) => { input[property] = value; input.dispatchEvent(new Event('input', {bubbles: true})); };
";

/// Loads a page, and gives what the body of a function returns there.
fn evaluate(folder: &Folder, page: &str, body: &str) -> Value {
    let probe = format!(
        "<script>addEventListener('load', () => {{ {PRELUDE} let result;
         try {{ result = (() => {{ {body} }})(); }} catch (error) {{ result = String(error); }}
         document.body.textContent = 'RESULT' + JSON.stringify(result).replace(/[<>&]/g, (it) => '\\\\u00' + it.charCodeAt().toString(16)) + 'RESULT';
         }});</script>"
    );
    let copy = folder.write(&format!("{page}.probe.html"), fs::read_to_string(folder.path(page)).unwrap() + &probe);
    let browser = Run::of(
        Command::new("chromium")
            // Its sandbox cannot start as root, which containers often are.
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .args([format!("--user-data-dir={}", folder.path("browser")), format!("file://{copy}")])
            .env_remove("LD_LIBRARY_PATH"),
    );
    let result = browser.stdout.split("RESULT").nth(1).unwrap_or_else(|| panic!("{browser:#?}"));
    serde_json::from_str(result).unwrap()
}

#[test]
fn the_index_sorts_and_filters_and_names_stay_text() {
    let folder = Folder::new();
    let hostile = "</a><img src=x onerror=\"document.title='run'\">&amp;#?%41";
    let (names, noise) = (suite_of_names(&folder, &[hostile]), folder.write("<i>noise", [0xff; 64]));
    dump(&folder, &[SAMPLE_SUITE, &names, &noise, "--filter", "scenes/(dual|flow)|img", "--emit", "html"])
        .assert_ends(1, "4 translated, 1 failed");
    let result = evaluate(
        &folder,
        "out/index.html",
        "const sizes = () => shown(3).map(Number);
         all('th')[3].click(); const descending = sizes();
         all('th')[3].click(); const ascending = sizes();
         enter(all('[type=number]')[1], 'value', descending[1]); const large = shown(0).length;
         enter(all('[type=number]')[1], 'value', '');
         enter(all('[type=search]')[0], 'value', 'DUAL fragment'); const searched = shown(1);
         enter(all('[type=search]')[0], 'value', 'onerror'); const names = shown(0);
         enter(all('[type=search]')[0], 'value', '');
         enter(all('[type=checkbox]')[0], 'checked', true);
         const links = all('a').map((link) => decodeURIComponent(link.pathname));
         return {descending, ascending, large, searched, names, errors: shown(6), links, injected: all('img, i').length};",
    );
    let mut sizes: Vec<u64> =
        serde_json::from_value(result["ascending"].clone()).unwrap_or_else(|_| panic!("{result}"));
    assert!(sizes.len() == 5 && sizes.is_sorted());
    sizes.reverse();
    assert_eq!(
        (&result["descending"], &result["large"], &result["searched"]),
        (&json!(sizes), &json!(2), &json!(["fragment"]))
    );
    assert_eq!((&result["names"], &result["injected"]), (&json!([format!("{names}: {hostile}")]), &json!(0)));
    assert!(result["errors"][0].as_str().unwrap().contains("<i>noise: magic number") && result["errors"][1].is_null());
    let links = result["links"].as_array().unwrap();
    assert!(links.len() == 4 && links.iter().all(|path| fs::exists(path.as_str().unwrap()).unwrap()), "{links:?}");
}

#[test]
fn pointing_at_a_line_lights_up_its_counterparts() {
    let folder = Folder::new();
    let first = folder.write("a.asm", ".stage vertex_a; ALD R0, a[0x80]; MUFU.COS R0, R0; AST a[0x70], R0; EXIT");
    let second = ".stage vertex; ALD R0, a[0x90]; MUFU.SIN R0, R0
        again: FADD R0, R0, c[3][4]; FSETP.LT.AND P0, PT, R0, 8, PT; @P0 BRA again; AST a[0x80], R0; EXIT";
    dump(&folder, &[&first, &folder.write("b.asm", second), "--emit", "html"]).assert_ends(0, "1 translated, 0 failed");
    let result = evaluate(
        &folder,
        "out/b.vertex.html",
        "const point = (word) => {
             all('.pane span').find((line) => line.textContent.includes(word)).dispatchEvent(new Event('mouseover', {bubbles: true}));
             return all('.pane').map((pane) => [...pane.querySelectorAll('.lit')].map((line) => line.textContent).join().toLowerCase());
         };
         const lefts = all('.pane').map((pane) => pane.getBoundingClientRect().left);
         return {cos: point('MUFU.COS'), sin: point('MUFU.SIN'), lit_blocks: all('#flow .lit').length,
                 side_by_side: lefts[0] < lefts[1] && lefts[1] < lefts[2], blocks: all('#flow rect').length,
                 bindings: all('#bindings td').map((cell) => cell.textContent).join()};",
    );
    for (own, other) in [("cos", "sin"), ("sin", "cos")] {
        let panes: [String; 3] = serde_json::from_value(result[own].clone()).unwrap_or_else(|_| panic!("{result}"));
        assert!(panes.iter().all(|lit| lit.contains(own) && !lit.contains(other)), "{panes:#?}");
    }
    assert_eq!((&result["side_by_side"], &result["lit_blocks"]), (&json!(true), &json!(1)));
    assert!(
        result["blocks"].as_u64() >= Some(3) && result["bindings"].as_str().unwrap().contains("c[0x3]"),
        "{result}"
    );
}

#[test]
fn a_replay_shows_expected_actual_and_difference() {
    let folder = Folder::new();
    let case = |name, expectation| {
        let target = json!({"width": 2, "height": 1, "colors": ["R8G8B8A8_UNORM"]});
        json!({"name": name, "programs": {}, "target": target, "steps": [{"op": "clear", "color": [0, 1, 0, 1]}, expectation]})
    };
    // A green pixel and a blue one; and two green ones.
    let wrong = case("<b>wrong", json!({"op": "expect_image", "data": "AP8A/wAA//8=", "tolerance": 0.01}));
    let right = case("right", json!({"op": "expect_image", "data": "AP8A/wD/AP8=", "tolerance": 0}));
    let pixel = case("pixel", json!({"op": "expect_pixels", "rect": [1, 0, 1, 1], "value": [1], "tolerance": 0}));
    let suite = folder.write("suite.jsonl", format!("{wrong}\n{right}\n{pixel}\n"));
    run(&["replay", &suite, "--html", &folder.path("report.html")]).assert_ends(1, "1 passed, 2 failed, 0 unsupported");
    let result = evaluate(
        &folder,
        "report.html",
        "const pixels = (image) => {
             const canvas = document.createElement('canvas').getContext('2d');
             canvas.drawImage(image, 0, 0);
             const bytes = [...canvas.getImageData(0, 0, image.naturalWidth, 1).data];
             return bytes.map((byte, index) => index % 4 == 3 ? ' ' : byte / 255).join('').trim();
         };
         const images = all('img').map(pixels);
         enter(all('[type=checkbox]')[0], 'checked', true);
         return {images, failed: shown(0)};",
    );
    let images = ["010 001", "010 010", "000 100", "010 010", "010 010", "000 000", "110", "010", "100"];
    assert_eq!(result, json!({"images": images, "failed": ["<b>wrong", "pixel"]}));
}
