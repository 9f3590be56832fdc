# shellcheck shell=bash
# Completion for sigwatch and collect. Commands and options come from --help, so none is missed.

_sigwatch() {
	local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	local commands choices at subcommand=()

	for ((at = 1; at < COMP_CWORD; at++)); do
		if [[ ${COMP_WORDS[at]} == -- ]]; then
			((at + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return 0
		fi
	done

	commands=$("$program" --help | sed -n '/^Other commands:/,/^$/s/^  [a-z]* \([a-z]*\) .*/\1/p')
	if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
		subcommand=("${COMP_WORDS[1]}")
	fi

	# The shell splits --depth=full at its equals sign.
	if [[ $word == = ]]; then
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	case $before,$word in
	--backend,*) choices='auto bpf ptrace audit ptrace,audit' ;;
	--depth,*) choices='light full' ;;
	--format,* | -f,* | --view,*)
		choices=$("$program" "${subcommand[@]}" --help |
			sed -En "/^  (-., )?${before}[=,]/{s/.*=[A-Z]+ +//; s/ \(.*//; s/,| or\>//gp}")
		;;
	--pid,* | -p,*) choices=$(cd /proc && echo [0-9]*) ;;
	*,-*) choices=$("$program" "${subcommand[@]}" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p') ;;
	*) ((COMP_CWORD == 1)) && choices=$commands ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _sigwatch sigwatch collect
