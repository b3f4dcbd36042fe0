"""The page of mpiexec --profile, in a real browser."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

PROGRAMS = Path(__file__).with_name("programs")
QUIET = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1200,900")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in QUIET + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser, sandbox, program):
    """Opens the report of a scene. No script may fail, and nothing may be fetched."""
    def open_report(ranks, *scene, binary=None, change=None):
        binary = binary or program("slow.c", "-g", "-O0", "-pthread")
        sandbox.mpiexec(ranks, "--profile", "out", binary, *scene, check=True)
        file = sandbox.directory / "out/report.html"
        text = file.with_name("profile.json").read_text()
        profile = json.loads(text)
        if change:
            change(profile)
            file.write_text(file.read_text().replace(text, json.dumps(profile)))
        browser.get(file.as_uri())
        return profile
    yield open_report
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def texts(browser, selector):
    return [each.text for each in browser.find_elements(By.CSS_SELECTOR, selector)]


def press(browser, *keys):
    browser.switch_to.active_element.send_keys(*keys)


def tab_to(browser, label):
    name = "const e = document.activeElement; return e.ariaLabel ?? e.textContent"
    for _ in range(40):
        webdriver.ActionChains(browser).send_keys(Keys.TAB).perform()
        if label in browser.execute_script(name):
            return
    pytest.fail(f"the Tab key never reaches {label}")


def test_the_verdict_comes_first_and_the_keyboard_reaches_the_rest(browser, page):
    profile = page(3, "late_sender", 0)
    first = texts(browser, "section")[0]
    finding = profile["verdict"]["findings"][0]
    assert finding["text"] in first and finding["advice"] in first
    assert len(texts(browser, "#ranks tbody tr")) == 3

    tab_to(browser, "share over time")
    press(browser, Keys.ARROW_RIGHT)
    assert re.match(r"From [\d.]+ ms to [\d.]+ ms: \d+% in MPI",
                    *texts(browser, "#timeline .readout"))
    tab_to(browser, "MPI_Recv")
    press(browser, Keys.ENTER)
    assert re.search(r"rank 2 rank 0 \d+ ms", *texts(browser, ".details"))
    tab_to(browser, "Traffic from each rank")
    press(browser, Keys.ARROW_RIGHT)
    assert texts(browser, "#traffic .readout") == ["From rank 0 to rank 1: 80 B in 10 messages"]


def test_sites_sort_by_time_calls_and_bytes(browser, page):
    sites = page(3, "counts")["sites"]
    for title, measure in [("Calls", lambda site: site["calls"]),
                           ("Bytes", lambda site: site["bytes_sent"] + site["bytes_received"]),
                           ("Time", lambda site: site["time_s"])]:
        measures = {site["where"] or "": measure(site) for site in sites}
        for descends in (True, False):
            button = f"//*[@id='sites']//th/button[.='{title}']"
            browser.find_element(By.XPATH, button).send_keys(" ")
            shown = [measures[where] for where in browser.execute_script(
                "return [...document.querySelectorAll('#sites code')].map(e => e.textContent)")]
            assert shown == sorted(measures.values(), reverse=descends)[:12]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_systems_theme_and_has_a_switch(browser, page, scheme):
    def is_dark():
        colour = browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0]) < 128

    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    page(1, "ping_pong")
    assert is_dark() == (scheme == "dark")
    tab_to(browser, "theme")
    press(browser, Keys.ENTER)
    assert is_dark() != (scheme == "dark")


def test_names_from_the_program_stay_text(browser, page, sandbox):
    file_name = "<img src=x onerror=alert(1)>&amp;\".c"
    communicator = "</script><!--<script>\"\\ é"
    shutil.copy(PROGRAMS / "slow.c", sandbox.directory / file_name)
    sandbox.run(["mpicc", "-g", "-I", PROGRAMS, file_name, "-o", "<b>x"], check=True)
    profile = page(3, "counts", communicator + os.fsdecode(b"\xff"), binary="./<b>x")
    assert communicator + "\ufffd" in {site["communicator"] for site in profile["sites"]}

    browser.find_element(By.XPATH, "//button[starts-with(., 'Show more')]").click()
    browser.find_element(By.XPATH, "//button[.='MPI_Isend']").click()
    assert communicator in texts(browser, ".details")[0]
    assert any(where.startswith(file_name + ":") for where in texts(browser, "#sites code"))
    assert texts(browser, "h1") == ["<b>x"]
    assert len(browser.find_elements(By.CSS_SELECTOR, "img, script")) == 2


def test_4096_ranks_make_no_more_elements_than_a_few(browser, page):
    def enlarge(profile):
        profile["ranks"] = [profile["ranks"][number == 3000] for number in range(4096)]
        profile["ranks"][7] = None
        profile["sites"] *= 1000
        profile["traffic"] = {"ranks_per_cell": 16, "cells": [
            [one, other, 1, one + other]
            for one in range(0, 4096, 16) for other in range(0, 4096, 16)]}

    page(2, "straggler", 1, change=enlarge)
    assert browser.execute_script("return document.querySelectorAll('*').length") < 1000
    assert texts(browser, "#ranks tbody b")[0] == "3000"
    assert texts(browser, ".alert") == ["There is no data from 1 rank."]
    tab_to(browser, "Each rank’s time")
    press(browser, Keys.END)
    assert texts(browser, "#ranks .readout")[0].startswith("Rank 4095 on ")
