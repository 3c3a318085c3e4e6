# Runs a script against stubs of Vivado's commands, which print each call, with tabs between its words.
#     tclsh vivado_stubs.tcl SCRIPT SLACK [ARGUMENT ...]
# A command that is not listed here, or an option that is not listed for it, is an error.

set argv [lassign $argv script slack]
set argc [llength $argv]
namespace eval ipx {}

proc called {name options arguments} {
    foreach word $arguments {
        if {[string match {-[a-z]*} $word] && $word ni $options} {
            error "$name has no option $word"
        }
    }
    puts [join [lmap word [list $name {*}$arguments] {regsub -all {\s+} [string trim $word] " "}] \t]
    return [lindex $arguments end]
}

foreach {name options} {
    add_files -norecurse
    apply_bd_automation {-rule -config}
    assign_bd_address {}
    close_project {}
    connect_bd_intf_net {}
    connect_bd_net {}
    create_bd_cell {-type -vlnv}
    create_bd_design {}
    create_project {-force -part}
    generate_target {}
    launch_runs -to_step
    make_wrapper {-top -files}
    save_bd_design {}
    set_property -dict
    update_ip_catalog {}
    validate_bd_design {}
    ipx::associate_bus_interfaces {-busif -clock -reset}
    ipx::check_integrity {}
    ipx::create_xgui_files {}
    ipx::infer_bus_interface {}
    ipx::package_project {-root_dir -vendor -library -taxonomy -import_files -force}
    ipx::save_core {}
    ipx::update_checksums {}
} {
    proc $name args "called $name [list $options] \$args"
}

foreach name {get_bd_cells get_bd_intf_pins get_bd_pins get_files get_runs ipx::get_ports} {
    proc $name {object args} {return $object}
}
foreach name {current_fileset current_project ipx::current_core} {
    proc $name {} [list return $name]
}
proc ipx::get_bus_interfaces args {}
proc get_property {name run} {dict get [list PROGRESS 100% DIRECTORY runs STATS.WNS $::slack STATS.WHS 0.02] $name}

proc wait_on_runs run {
    foreach path {runs/zynq_wrapper.bit first_zynq/first_zynq.gen/sources_1/bd/zynq/hw_handoff/zynq.hwh} {
        file mkdir [file dirname $path]
        close [open $path w]
    }
}

source $script
