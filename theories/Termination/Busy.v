(** * Which threads can run for ever
    Not trusted. A block that never ends has a busy thread, and a busy thread stays in a waiting loop. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Runs Ranking.
From Cuq Require Import Threads.
From Cuq Require Queries Past Ghosts Deliveries ScriptProof Onward RankingProof Progress Deadlock.
Import ListNotations.

Section Busy.
Context {k : kernel} {c : contract} {policy : scheduling} {L : launch} {R : run}.
Hypotheses (allowed_L : allowed c L) (is_fair : fair k c policy L R) (clean : faultless k c L R).

Lemma busy_launched {t : thread} : busy R t -> ~ ~ launched L t.
Proof. intros active absent. apply (active 0). intros i l _ [exists_t _]%(starts_first _ _ _ _ _ is_fair). auto. Qed.

Section Script.
Context {o : proof_outline} {claimed : property -> bool} {all : list summary} {t : thread}.
Hypotheses (summarised : summarise k c o claimed = Some all) (active : busy R t) (untold : foretells_nothing o = true).

Let first_lane : (0 <= 0 < 32)%Z := conj (Z.le_refl 0) eq_refl.

(** No byte is watched here, so the thread may as well have written it. *)
Let view : Knowledge.viewpoint := Knowledge.Build_viewpoint k c o claimed L t 0 0 0 true allowed_L first_lane.

Let ghost_in (n : nat) : slot -> Z := Ghost.ghosts_after k c o L 0 t (events (until R n)).

Lemma event_believable {j : nat} {reply : Z} {l : label} : event_at R j = Some (Event t reply l) ->
  Instructions.plausible (view := view) (state_in k c L R t j) l /\ Deliveries.receives k c o L t l /\
  Ghost.for_protocols o L (Monitor.guarantee k) t l (ghost_in j) /\
  ghost_in (S j) = Ghost.track k o L 0 (state_in k c L R t j) (Event t reply l) (ghost_in j).
Proof.
  intros found. pose proof (always_consistent _ _ _ _ _ is_fair (S j)) as legal.
  assert (so_far : clean_before k c L (until R (S j)) (S j)) by (intros p i _; apply clean).
  assert (listed : nth_error (events (until R (S j))) j = Some (Event t reply l)) by (apply (until_nth is_fair); auto).
  assert (did : occurs (until R (S j)) j t l) by now exists reply.
  destruct (ScriptProof.always_orderly _ _ _ _ _ _ _ summarised allowed_L legal _ so_far
              (fun _ _ _ _ => Queries.nothing_foretold k o L untold _ _) (S j) (le_n _))
    as [frozen orderly].
  pose proof (ScriptProof.earlier_plausible k c o claimed L _ allowed_L legal _ so_far (S j) t 0 0 0 first_lane frozen
                                            (le_n _) j l (le_n _) did) as believable.
  pose proof (ScriptProof.promises_kept k c o L _ legal _ so_far 0 (le_n _) (proj1 orderly) did) as kept.
  pose proof (Deliveries.delivered (run := Past.Build_clean_run k c L _ _ legal so_far) o did (le_n _)
                (proj2 (ScriptProof.orderly_sooner _ _ _ _ _ orderly))) as received.
  pose proof (Ghosts.ghost_step (run := Past.Build_clean_run k c L _ _ legal so_far) o 0 listed) as tracked.
  cbv zeta in tracked. rewrite (Queries.nothing_marked _ o _ untold) in tracked.
  unfold Ghosts.ghost, Past.state_at, Past.past in *. cbn [Past.G Past.k Past.c Past.L] in *.
  destruct (until_last is_fair found) as [before after]. rewrite before in believable, kept, tracked.
  rewrite after in tracked. split; [|now repeat (split; [assumption|])].
  destruct l; try exact believable. split; [reflexivity|apply believable].
Qed.

Lemma always_goes_on (i : nat) : ~ ~ exists j reply l,
  i < j /\ (forall m, i <= m < j -> state_in k c L R t m = state_in k c L R t i) /\
  step k c L t (state_in k c L R t i) reply = Some (l, state_in k c L R t j) /\
  Instructions.plausible (view := view) (state_in k c L R t i) l /\ Deliveries.receives k c o L t l /\
  Ghost.for_protocols o L (Monitor.guarantee k) t l (ghost_in i) /\
  ghost_in j = Ghost.track k o L 0 (state_in k c L R t i) (Event t reply l) (ghost_in i).
Proof.
  intros none. apply (next_step i active). intros (j & reply & l & later & found & same). apply none.
  exists (S j), reply, l. split; [lia|].
  split; [intros m within; unfold state_in, state_after; now rewrite same by lia|].
  generalize (conj (run_steps is_fair found) (event_believable found)).
  unfold ghost_in, state_in, state_after, Ghost.ghosts_after. now rewrite (same j) by lia.
Qed.

Theorem busy_threads_wait {ranks : list (positive * term)} {waiting : list loop} :
  check_ranks k c o claimed ranks waiting = true -> ~ forall blocks n, In blocks waiting -> ~ stays k c L R t blocks n.
Proof.
  intros checked leaves. apply (busy_launched active). intros exists_t.
  refine (RankingProof.ranks_leave_no_trace (view := view)
            (trace := Onward.Build_endless view (state_in k c L R t) ghost_in untold always_goes_on)
            ranks waiting _ all summarised checked exists_t eq_refl eq_refl).
  intros blocks i listed none. apply (leaves blocks i listed). intros m b later jumps.
  destruct (has_block b blocks) eqn:member.
  - now apply existsb_exists in member as (other & member & ->%Nat.eqb_eq).
  - destruct none. exists m. intros same [= <-]. eauto.
Qed.
End Script.

Theorem some_thread_is_busy {n : nat} {t : thread} :
  free_of Barrier k c -> started L R n t -> never_returns R t ->
  ~ forall u, launched L u -> same_block t u = true -> ~ busy R u.
Proof.
  intros meets (exists_t & time & starts & early) never quiet.
  apply (all_eventually L (fun u m => same_block t u = true -> idle_from R u m)).
  { intros u m later after idle together i l latest. apply (idle together). lia. }
  { intros u exists_u none. destruct (same_block t u) eqn:together; [|apply none; now exists 0].
    apply (quiet u exists_u together). intros m idle. eauto. }
  intros [m idle]. pose proof (always_consistent _ _ _ _ _ is_fair (n + m)) as legal.
  apply (Deadlock.no_deadlock k c L _ t meets allowed_L legal (clean _) exists_t).
  { intros i [_ returns]%(until_occurs is_fair). exact (never i returns). }
  intros u together can_run. apply (Progress.never_stuck k c L _ u legal can_run).
  intros (G & [(e & longer & own) _] & extended).
  destruct (keeps_running _ _ _ _ _ is_fair (n + m) u) as (i & l & later & acts).
  - split; [apply can_run|]. exists time. split; [|lia]. rewrite <- starts. unfold block_index.
    now apply same_block_iff in together as (-> & -> & ->).
  - now exists G, e.
  - apply (idle u (proj1 can_run) together i l); [lia|exact acts].
Qed.

(** Whoever keeps a block from starting has started itself. *)
Theorem some_started_thread_hangs {t : thread} :
  launched L t -> never_returns R t -> exists n u, started L R n u /\ never_returns R u.
Proof.
  intros exists_t never. destruct (start_of R (block_index L t)) as [time|] eqn:starts.
  - exists time, t. repeat (split; eauto).
  - destruct (fills_room _ _ _ _ _ is_fair t exists_t starts) as (n & [|u others] & _ & full & each).
    + unfold room in full. cbn [length] in full. lia.
    + exists n, u. exact (Forall_inv each).
Qed.
End Busy.
